package api

import (
	"slices"

	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Routes returns the route table, which docs/server.md lists.
func (s *Service) Routes() []web.Route {
	return slices.Concat(
		[]web.Route{{Pattern: "GET /ok", Handle: s.health}},
		s.threadRoutes(),
		s.stateRoutes(),
		s.runRoutes(),
		s.threadStreamRoutes(),
		s.assistantRoutes(),
		s.storeRoutes(),
		s.cronRoutes(),
		s.inspectorRoutes(),
	)
}

func (s *Service) health(*web.Request) (any, error) {
	if s.Draining.Load() {
		return nil, web.ErrStopped
	}
	return object{"ok": true}, nil
}
