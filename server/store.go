package server

import (
	"cmp"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/api"
	"github.com/deepstep-go/deepstep/store"
)

// Namespace returns where the store keeps what the run's owner knows by these labels. A
// node that uses it shares items with that owner's clients, and with nobody else's.
func (r Run) Namespace(labels ...string) []string { return api.Scoped(r.Owner, labels) }

// sharedStore returns the graphs' store, or nil if they have none or several.
func sharedStore(graphs map[string]graph.Untyped) (shared *store.Store) {
	for _, g := range graphs {
		own := g.Config().Store
		if shared = cmp.Or(shared, own); own != nil && own != shared {
			return nil
		}
	}
	return shared
}
