// Package invalid lets a middleware's constructor return one value, so that it can stand in
// a list. A mistake is reported with all the others, when the agent is built.
package invalid

import (
	"context"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// Middleware returns a stand-in with which no agent can be built.
func Middleware(name string, err error) react.Middleware { return &standIn{name, err} }

// Err returns the mistake that m stands for, or nil.
func Err(m react.Middleware) error {
	if s, ok := m.(*standIn); ok {
		return s.err
	}
	return nil
}

type standIn struct {
	name string
	err  error
}

func (s *standIn) Name() string                    { return s.name }
func (s *standIn) Validate([]model.ToolSpec) error { return s.err }

// BeforeAgent makes it a middleware with a hook, so that its mistake is the only one reported.
func (s *standIn) BeforeAgent(context.Context, react.State) (graph.Command, error) {
	return graph.Command{}, s.err
}
