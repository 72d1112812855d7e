package react

import (
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
)

// hooks holds an agent's middleware, in running order.
type hooks struct {
	beforeAgent, beforeModel, afterModel, afterAgent phase

	callModel ModelHandler
	callTool  ToolHandler
	// wrapped is true if callTool has a wrapper.
	wrapped bool
	// callGuarded runs a call that has passed the wrappers and any approval.
	callGuarded ToolHandler
	screens     []ToolScreen
}

// phase is the hooks of one kind.
type phase []hook

type hook struct {
	middleware string
	jumps      []string
	run        func(context.Context, State) (graph.Command, error)
}

func (h *hooks) addHooks(m Middleware) error {
	var jumps []string
	if jumper, ok := m.(Jumper); ok {
		jumps = jumper.Jumps()
	}
	if before, ok := m.(BeforeAgent); ok {
		h.beforeAgent = append(h.beforeAgent, hook{m.Name(), jumps, before.BeforeAgent})
	}
	if before, ok := m.(BeforeModel); ok {
		h.beforeModel = append(h.beforeModel, hook{m.Name(), jumps, before.BeforeModel})
	}
	if after, ok := m.(AfterModel); ok {
		h.afterModel = slices.Insert(h.afterModel, 0, hook{m.Name(), jumps, after.AfterModel})
	}
	if after, ok := m.(AfterAgent); ok {
		h.afterAgent = slices.Insert(h.afterAgent, 0, hook{m.Name(), jumps, after.AfterAgent})
	}
	for _, target := range jumps {
		if target != NodeModel && target != NodeTools && target != graph.End {
			return fmt.Errorf("- middleware %q declares a jump to %q: use react.NodeModel, react.NodeTools or graph.End", m.Name(), target)
		}
	}
	return nil
}

// addGuards puts m's guards around those added so far.
func (h *hooks) addGuards(m Middleware) {
	if guard, ok := m.(ModelGuard); ok {
		next := h.callModel
		h.callModel = func(ctx context.Context, call ModelCall) (ModelResult, error) {
			return guard.GuardModelCall(ctx, call, next)
		}
	}
	if guard, ok := m.(ToolGuard); ok {
		next := h.callGuarded
		h.callGuarded = func(ctx context.Context, call ToolCall) (model.Message, error) {
			return guard.GuardToolCall(ctx, call, next)
		}
	}
}

// addWrappers puts m's wrappers around those added so far.
func (h *hooks) addWrappers(m Middleware) {
	if wrapper, ok := m.(ModelWrapper); ok {
		next := h.callModel
		h.callModel = func(ctx context.Context, call ModelCall) (ModelResult, error) {
			return wrapper.WrapModelCall(ctx, call, next)
		}
	}
	if wrapper, ok := m.(ToolWrapper); ok {
		if !h.wrapped {
			h.callTool, h.wrapped = observing(h.callTool), true
		}
		next := h.callTool
		h.callTool = func(ctx context.Context, call ToolCall) (model.Message, error) {
			return wrapper.WrapToolCall(ctx, call, next)
		}
	}
}

// run calls the hooks in order, until one jumps.
func (p phase) run(ctx context.Context) (jump string, _ error) {
	for _, h := range p {
		messages, err := Messages.Read(ctx)
		if err != nil {
			return "", err
		}
		cmd, err := h.run(ctx, State{Messages: messages})
		if err == nil {
			err = graph.Write(ctx, cmd.Writes()...)
		}
		if err != nil {
			return "", fmt.Errorf("middleware %q: %w", h.middleware, err)
		}
		switch next := cmd.Next(); {
		case len(next) == 1 && slices.Contains(h.jumps, next[0]):
			if next[0] == graph.End {
				observe.Note(ctx, observe.Stopped{By: h.middleware})
			}
			return next[0], nil
		case len(next) > 0:
			return "", graph.Permanent(fmt.Errorf("middleware %q jumps to %q: a hook makes one jump, which its Jumps method must list", h.middleware, next))
		}
	}
	return "", nil
}
