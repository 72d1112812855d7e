// Package tablestest checks an implementation of tables.Tables.
package tablestest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deepstep-go/deepstep/server/internal/tables"
)

// Run checks every rule of the interface. open returns two handles on one new, empty
// database, which share as little as two processes would.
func Run(t *testing.T, open func(*testing.T) (one, other tables.Tables)) {
	t.Helper()
	for name, check := range map[string]func(pair){
		"Rows": pair.rows, "OddText": pair.oddText, "Deletes": pair.deletes, "Batches": pair.batches,
		"Failure": pair.failure, "Lock": pair.lock, "Filters": pair.filters, "Orders": pair.orders,
	} {
		t.Run(name, func(t *testing.T) {
			writer, reader := open(t)
			check(pair{require.New(t), t.Context(), writer, reader})
		})
	}
}

// pair reads through one handle what it wrote through the other.
type pair struct {
	*require.Assertions
	ctx            context.Context
	writer, reader tables.Tables
}

const kind = "thing"

func at(nanoseconds int) time.Time { return time.Date(2030, 1, 2, 3, 4, 5, nanoseconds, time.UTC) }

func (p pair) change(fn func(tables.Tx) error) { p.NoError(p.writer.Change(p.ctx, "lock", fn)) }

// put fills in what a row requires.
func (p pair) put(rows ...tables.Row) {
	p.change(func(tx tables.Tx) (err error) {
		for _, row := range rows {
			if row.Kind == "" {
				row.Kind = kind
			}
			if row.Created.IsZero() {
				row.Created, row.Updated = at(0), at(0)
			}
			err = errors.Join(err, tx.Put(row))
		}
		return err
	})
}

func (p pair) get(id string) tables.Row {
	row, err := p.reader.Get(p.ctx, kind, id)
	p.NoError(err)
	return row
}

func (p pair) rows() {
	_, err := p.reader.Get(p.ctx, kind, "a")
	p.ErrorIs(err, tables.ErrNotFound)

	whole := tables.Row{
		Kind: kind, ID: "a", Parent: "p", Owner: "o", Status: "s", Hidden: true, Rank: math.MaxInt64,
		Created: at(1), Updated: at(2), Due: at(3), Data: bytes.Repeat([]byte{0, 0xff, '\''}, 100_000),
		Metadata: map[string]any{"big": json.Number("9007199254740993"), "list": []any{1.5, nil, map[string]any{"x": true}}},
	}
	zoned := whole
	zoned.Due = whole.Due.In(time.FixedZone("east", 3600))
	p.put(zoned, tables.Row{Kind: "other", ID: "a"})
	p.Equal(whole, p.get("a"))
	listed, err := p.reader.List(p.ctx, tables.Query{Kind: kind, Hidden: true})
	p.NoError(err)
	p.Equal([]tables.Row{whole}, listed)

	p.get("a").Metadata["added"], listed[0].Metadata["added"] = true, true
	p.Equal(whole, p.get("a"), "a reader owns the map that it is given")

	p.put(tables.Row{ID: "a"})
	bare := p.get("a")
	p.Empty(bare.Data)
	bare.Data = nil
	p.Equal(tables.Row{Kind: kind, ID: "a", Created: at(0), Updated: at(0), Metadata: map[string]any{}}, bare)
}

// oddText holds what a request can put in a path or a filter, and SQL's text types refuse.
func (p pair) oddText() {
	p.put(tables.Row{ID: "a", Parent: "a", Owner: "a", Metadata: map[string]any{"k\x00": "v\x00"}})
	p.Equal("a", p.find(tables.Query{Metadata: map[string]any{"k\x00": "v\x00"}}))
	for _, text := range []string{"A", "a ", "a\x00", "a\xff", "%", "_", "' OR ''='"} {
		_, err := p.reader.Get(p.ctx, kind, text)
		p.ErrorIs(err, tables.ErrNotFound, "%q", text)
		p.ErrorIs(p.writer.Change(p.ctx, text, func(tx tables.Tx) error {
			_, err := tx.Get(kind, text)
			return err
		}), tables.ErrNotFound, "%q", text)
		for _, q := range []tables.Query{{Parent: text}, {Owner: text}, {IDs: []string{text}}, {Metadata: map[string]any{text: text}}} {
			p.Empty(p.find(q), "%q", text)
		}
	}
}

func (p pair) deletes() {
	p.put(tables.Row{ID: "a"}, tables.Row{ID: "b", Parent: "p"}, tables.Row{ID: "c", Parent: "p", Hidden: true}, tables.Row{ID: "d", Parent: "q"},
		tables.Row{Kind: "other", ID: "a", Parent: "p"})
	p.change(func(tx tables.Tx) error {
		return errors.Join(tx.Delete(kind, "a"), tx.Delete(kind, "missing"), tx.Delete("unused", "d"), tx.DeleteChildren(kind, "p"))
	})
	p.Equal("d", p.find(tables.Query{Hidden: true}))
	p.Equal("a", p.find(tables.Query{Kind: "other"}))
}

func batch(last int64) tables.Batch { return tables.Batch{Last: last, Data: []byte{0, byte(last)}} }

func (p pair) log(thread string, after int64, limit int) []tables.Batch {
	batches, err := p.reader.Batches(p.ctx, thread, after, limit)
	p.NoError(err)
	return batches
}

func (p pair) batches() {
	p.Empty(p.log("t", 0, 10))
	all := []tables.Batch{batch(2), batch(10), batch(1 << 52)}
	p.change(func(tx tables.Tx) error {
		return errors.Join(tx.Append("t", all[0]), tx.Append("u", batch(2)), tx.Append("t", all[1]), tx.Append("t", all[2]))
	})
	p.Equal(all, p.log("t", 0, 10))
	p.Equal(all[:2], p.log("t", 1, 2))
	p.Equal(all[1:], p.log("t", 2, 10))
	p.change(func(tx tables.Tx) error { return errors.Join(tx.Trim("t", 10), tx.Trim("missing", 10)) })
	p.Equal(all[2:], p.log("t", 0, 10))
	p.change(func(tx tables.Tx) error { return errors.Join(tx.Trim("t", math.MaxInt64), tx.Append("t", batch(1))) })
	p.Equal([]tables.Batch{batch(1)}, p.log("t", 0, 10))
	p.Equal([]tables.Batch{batch(2)}, p.log("u", 0, 10))
}

func (p pair) failure() {
	p.put(tables.Row{ID: "a", Status: "old"}, tables.Row{ID: "b"}, tables.Row{ID: "c", Parent: "p"})
	p.change(func(tx tables.Tx) error { return tx.Append("t", batch(1)) })
	var seen tables.Row
	var deleted error
	refusal := errors.New("refused")
	wreck := func(tx tables.Tx) (err error) {
		err = errors.Join(
			tx.Put(tables.Row{Kind: kind, ID: "a", Status: "new", Created: at(0), Updated: at(0)}), tx.Put(tables.Row{Kind: kind, ID: "d", Created: at(0), Updated: at(0)}),
			tx.Delete(kind, "b"), tx.DeleteChildren(kind, "p"), tx.Append("t", batch(2)), tx.Trim("t", 1))
		seen, _ = tx.Get(kind, "a")
		_, deleted = tx.Get(kind, "b")
		return err
	}
	p.ErrorIs(p.writer.Change(p.ctx, "lock", func(tx tables.Tx) error { return errors.Join(wreck(tx), refusal) }), refusal)
	p.Equal("new", seen.Status, "a transaction sees its own changes")
	p.ErrorIs(deleted, tables.ErrNotFound)
	cancelled, cancel := context.WithCancel(p.ctx)
	cancel()
	p.ErrorIs(p.writer.Change(cancelled, "lock", wreck), context.Canceled)

	p.Equal("abc", p.find(tables.Query{}))
	p.Equal("old", p.get("a").Status)
	p.Equal([]tables.Batch{batch(1)}, p.log("t", 0, 10))
}

// lock starts without the row, so locking the rows that are read is not enough.
func (p pair) lock() {
	const writers = 40
	refusal := errors.New("refused")
	var group errgroup.Group
	for i := range writers {
		group.Go(func() error {
			err := []tables.Tables{p.writer, p.reader}[i%2].Change(p.ctx, "counter", func(tx tables.Tx) error {
				row, err := tx.Get(kind, "counter")
				if errors.Is(err, tables.ErrNotFound) {
					row, err = tables.Row{Kind: kind, ID: "counter", Created: at(0), Updated: at(0)}, nil
				}
				row.Rank++
				if err = errors.Join(err, tx.Put(row), tx.Append("t", batch(row.Rank))); err == nil && i%5 == 0 {
					return refusal // which must not take along those that share its commit
				}
				return err
			})
			if errors.Is(err, refusal) {
				return nil
			}
			return err
		})
	}
	p.NoError(group.Wait())
	p.EqualValues(writers*4/5, p.get("counter").Rank)
	p.Len(p.log("t", 0, writers), writers*4/5)
}
