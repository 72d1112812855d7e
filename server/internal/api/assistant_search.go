package api

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// listing is how a search sorts, cuts and shows what it has found in memory.
type listing struct {
	web.Page
	SortBy    string `json:"sort_by"`
	SortOrder string `json:"sort_order"`
	Select    []string
}

// list answers a search. It sorts by created_at, newest first, unless asked otherwise.
func list[T any](r *web.Request, l listing, found []T, orders map[string]func(a, b T) int, show func(T) object) ([]object, error) {
	limit, offset, err := l.Bounds()
	if err = cmp.Or(err, web.OneOf("sort_by", l.SortBy, slices.Sorted(maps.Keys(orders))...), web.OneOf("sort_order", l.SortOrder, "asc", "desc")); err != nil {
		return nil, err
	}
	if slices.SortStableFunc(found, orders[cmp.Or(l.SortBy, "created_at")]); l.SortOrder != "asc" {
		slices.Reverse(found)
	}
	if found = found[min(offset, len(found)):]; len(found) > limit {
		found = found[:limit]
		r.Writer.Header().Set("X-Pagination-Next", strconv.Itoa(offset+limit))
	}
	shown := make([]object, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		shown[i], err = web.Select(show(found[i]), l.Select)
	}
	return shown, err
}

type assistantFilter struct {
	Metadata web.Metadata
	Graph    string `json:"graph_id"`
	// Name is a part of the name, in any case.
	Name string
}

func (s *Service) assistants(r *web.Request, f assistantFilter) ([]Assistant, error) {
	found, err := tables.ReadAll[assistantBody](s.Queue.Tables.List(r.Context(), tables.Query{Kind: kindAssistant, Owner: r.Owner, Metadata: f.Metadata}))
	for _, id := range slices.Sorted(maps.Keys(s.Graphs)) {
		if a := s.ownAssistant(id); jsonvalue.Contains(a.Metadata, f.Metadata) {
			found = append(found, a)
		}
	}
	name := strings.ToLower(f.Name)
	return slices.DeleteFunc(found, func(a Assistant) bool {
		return (f.Graph != "" && f.Graph != a.Body.Graph) || !strings.Contains(strings.ToLower(a.Body.Name), name)
	}), err
}

var assistantOrders = map[string]func(a, b Assistant) int{
	"assistant_id": func(a, b Assistant) int { return cmp.Compare(a.ID, b.ID) },
	"graph_id":     func(a, b Assistant) int { return cmp.Compare(a.Body.Graph, b.Body.Graph) },
	"name":         func(a, b Assistant) int { return cmp.Compare(a.Body.Name, b.Body.Name) },
	"created_at":   func(a, b Assistant) int { return a.Created.Compare(b.Created) },
	"updated_at":   func(a, b Assistant) int { return a.Updated.Compare(b.Updated) },
}

func (s *Service) searchAssistants(r *web.Request) (any, error) {
	var body struct {
		assistantFilter
		listing
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	found, err := s.assistants(r, body.assistantFilter)
	if err != nil {
		return nil, err
	}
	return list(r, body.listing, found, assistantOrders, showAssistant)
}

func (s *Service) countAssistants(r *web.Request) (any, error) {
	var filter assistantFilter
	if err := r.Decode(&filter); err != nil {
		return nil, err
	}
	found, err := s.assistants(r, filter)
	return len(found), err
}
