package server

import (
	"errors"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/api"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/ui"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// NewInspector builds a server that only shows a saver's threads, in the page at /ui. It
// needs none of their graphs, and never writes to the saver. Whoever it admits sees every
// thread and every channel, private ones too. Its key is $DEEPSTEP_API_KEY, if that is set.
func NewInspector(saver checkpoint.Saver) (*Server, error) {
	if saver == nil {
		return nil, errors.New("the inspector has no saver: pass the one that holds the threads")
	}
	config := Config{Checkpointer: saver, Tables: tables.Hide(tables.NewMemory())}
	guard, err := config.guard()
	if err := errors.Join(err, config.Limits.complete()); err != nil {
		return nil, err
	}
	return assemble(config, nil, guard, func(*api.Service) []web.Route {
		return append(ui.Inspector{Saver: saver}.Routes(), web.Route{Pattern: "GET /{$}", Handle: ui.ToPage})
	}), nil
}
