package tablestest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// find returns the ids that a query lists, joined, and holds Count to them.
func (p pair) find(q tables.Query) string {
	if q.Kind == "" {
		q.Kind = kind
	}
	rows, err := p.reader.List(p.ctx, q)
	p.NoError(err)
	var ids strings.Builder
	for _, row := range rows {
		ids.WriteString(row.ID)
	}
	n, err := p.reader.Count(p.ctx, q)
	p.NoError(err)
	q.Limit, q.Offset = 0, 0
	rows, err = p.reader.List(p.ctx, q)
	p.NoError(err)
	p.Len(rows, n)
	return ids.String()
}

func (p pair) filters() {
	type object = map[string]any
	p.put(
		tables.Row{ID: "a", Parent: "p", Owner: "ann", Status: "busy", Due: at(5), Metadata: object{"n": 1, "list": []any{1, 2}}},
		tables.Row{ID: "b", Parent: "p", Owner: "bob", Status: "idle", Due: at(6), Metadata: object{"n": "1", "list": []any{1}, "null": nil}},
		tables.Row{ID: "c", Parent: "q", Owner: "ann", Status: "error", Metadata: object{"n": json.Number("9007199254740993"), "in": object{"x": 1, "y": 2}}},
		tables.Row{ID: "d", Metadata: object{"n": 1.0}},
		tables.Row{ID: "e", Owner: "ann", Hidden: true, Due: at(1)},
		tables.Row{Kind: "other", ID: "f", Owner: "ann"},
	)
	for _, c := range []struct {
		want string
		tables.Query
	}{
		{"abcd", tables.Query{}},
		{"abcde", tables.Query{Hidden: true}},
		{"", tables.Query{Kind: "unused"}},
		{"ab", tables.Query{Parent: "p"}},
		{"ac", tables.Query{Owner: "ann"}},
		{"a", tables.Query{Owner: "ann", Parent: "p"}},
		{"bd", tables.Query{IDs: []string{"d", "b", "b", "e", "f"}}},
		{"ac", tables.Query{Statuses: []string{"busy", "error"}}},
		{"a", tables.Query{DueBy: at(5)}},
		{"abe", tables.Query{DueBy: at(6), Hidden: true}},
		{"ad", tables.Query{Metadata: object{"n": 1.0}}},
		{"b", tables.Query{Metadata: object{"null": nil}}},
		{"c", tables.Query{Metadata: object{"n": json.Number("9007199254740993")}}},
		{"", tables.Query{Metadata: object{"n": json.Number("9007199254740994")}}},
		// Values must be equal. It is not enough that one contains the other.
		{"b", tables.Query{Metadata: object{"list": []any{1.0}}}},
		{"", tables.Query{Metadata: object{"in": object{"x": 1.0}}}},
		{"bc", tables.Query{Offset: 1, Limit: 2}},
		{"d", tables.Query{Offset: 3}},
		{"", tables.Query{Offset: 9, Limit: 1}},
		{"d", tables.Query{Metadata: object{"n": 1.0}, Offset: 1, Limit: 1}},
	} {
		p.Equal(c.want, p.find(c.Query), "%+v", c.Query)
	}
}

func (p pair) orders() {
	p.put(
		tables.Row{ID: "é", Status: "a", Rank: 10, Created: at(1), Updated: at(3), Due: at(1)},
		tables.Row{ID: "a", Status: "a", Rank: 9, Created: at(3), Updated: at(1), Due: at(2)},
		tables.Row{ID: "f", Status: "B", Rank: -1, Created: at(2), Updated: at(4)},
		tables.Row{ID: "Z", Status: "b", Rank: 9, Created: at(2), Updated: at(2), Due: at(1)},
	)
	for order, want := range map[tables.Order]string{
		"": "éZfa", tables.ByCreated: "éZfa", tables.ByUpdated: "aZéf", tables.ByDue: "fZéa",
		tables.ByRank: "fZaé", tables.ByStatus: "faéZ", tables.ByID: "Zafé",
	} {
		p.Equal(want, p.find(tables.Query{Order: order}), order)
		backward := []rune(want)
		slices.Reverse(backward)
		p.Equal(string(backward[1:3]), p.find(tables.Query{Order: order, Descending: true, Offset: 1, Limit: 2}), order)
	}
}
