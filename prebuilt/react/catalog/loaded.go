package catalog

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// loaded holds the tools that are offered, the most recently wanted first.
var loaded = state.Reduce("catalog_loaded", reducers.Func(admit), state.Private)

type schema struct {
	Name string `json:"name"`
	Size int    `json:"size"`
}

// arrival brings its bound, since one channel serves every catalogue.
type arrival struct {
	Schemas   []schema `json:"schemas"`
	MaxTokens int      `json:"max_tokens"`
}

func admit(current []schema, update arrival) (kept []schema, _ error) {
	room := update.MaxTokens
	for _, s := range slices.Concat(update.Schemas, current) {
		if len(kept) == 0 || s.Size <= room && !holds(kept, s.Name) {
			kept, room = append(kept, s), room-s.Size
		}
	}
	return kept, nil
}

func holds(schemas []schema, name string) bool {
	return slices.ContainsFunc(schemas, func(s schema) bool { return s.Name == name })
}

// load offers the entries, best first, and returns those for which there is room.
func (c *catalog) load(ctx context.Context, entries ...entry) ([]schema, error) {
	update := arrival{MaxTokens: c.MaxTokens}
	for _, e := range entries {
		update.Schemas = append(update.Schemas, schema{e.Name(), e.size})
	}
	fitting, _ := admit(nil, update) // it never fails
	return fitting, graph.Write(ctx, loaded.Write(update))
}
