// Package permission allows, denies or asks a person about the calls of the file
// tools, by path.
//
// The first [Rule] that matches an operation and a path decides, and with none the
// call is allowed. A path is judged as it is spelt and as its links resolve, and the
// stricter answer holds. The rules are enforced where a tool runs, so they also hold
// for edited calls, and for calls that middleware makes.
//
// Only the tools named ls, read_file, write_file, edit_file, delete, glob and grep
// are bound.
package permission

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

type middleware struct {
	backend  backend.Backend
	rules    []rule
	channels []state.Channel
	stateDir string
}

const middlewareName = "PermissionMiddleware"

// Middleware returns the middleware, named "PermissionMiddleware", that enforces
// rules on the file tools over b. An agent refuses to be built with rules that are
// not valid, and names every problem in them.
//
// A shell is bound by no rule. So if b can run commands, every path must lie under
// a route of a composite backend.
func Middleware(b backend.Backend, rules ...Rule) react.Middleware {
	if b == nil {
		return invalid.Middleware(middlewareName, errors.New("the backend is nil: pass the one that the file tools use"))
	}
	m := &middleware{backend: b, stateDir: statefiles.Dir(b)}
	var problems []error
	for i, given := range rules {
		r, found := compile(given)
		if err := outOfShellsReach(b, r); err != nil {
			found = append(found, err)
		}
		for _, problem := range found {
			problems = append(problems, fmt.Errorf("- rule %d: %w", i+1, problem))
		}
		m.rules = append(m.rules, r)
	}
	if len(problems) > 0 {
		return invalid.Middleware(middlewareName, fmt.Errorf("the permissions are not valid:\n%w", errors.Join(problems...)))
	}
	m.channels = statefiles.Channels(b)
	return m
}

func outOfShellsReach(b backend.Backend, r rule) error {
	if !backend.CanExecute(b) {
		return nil
	}
	for _, p := range r.patterns {
		if !backend.Routed(b, p.root()) {
			return fmt.Errorf("the backend runs commands, which could reach %s whatever the rule says: put that path under a route of a composite backend, or use a backend with no shell", p.root())
		}
	}
	return nil
}

func (*middleware) Name() string                { return middlewareName }
func (m *middleware) Channels() []state.Channel { return m.channels }

// Approvals gates the tools that an Interrupt rule can bear on.
func (m *middleware) Approvals() map[string]react.Approval {
	gates := map[string]react.Approval{}
	for name, u := range fileTools {
		if !slices.ContainsFunc(m.rules, func(r rule) bool {
			return slices.ContainsFunc(u.operations, func(op Operation) bool { return r.binds(op, Interrupt) })
		}) {
			continue
		}
		gates[name] = react.Approval{Unregistered: true, When: func(ctx context.Context, call model.ToolCall) bool {
			// A call that cannot be judged now must not pass unasked a moment later.
			a, err := m.judge(ctx, u, call.Args)
			return err != nil || a.asks
		}}
	}
	return gates
}

// ScreenToolCall spares a person the calls that GuardToolCall would refuse.
func (m *middleware) ScreenToolCall(ctx context.Context, call react.ToolCall) error {
	_, err := m.judgeCall(ctx, call)
	return refuse(ctx, call, err)
}

func (m *middleware) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	a, err := m.judgeCall(ctx, call)
	if err != nil {
		return model.Message{}, refuse(ctx, call, err)
	}
	if a.policy == nil || !fileTools[call.Tool.Name()].searches {
		return next(ctx, call)
	}
	ctx, filtered := sight.With(ctx, a.filter())
	result, err := next(ctx, call)
	if err == nil && !filtered() && a.reaches(Read, Deny, reachInside, a.places...) {
		err = fmt.Errorf("%w: this %s cannot leave out the files that you may not read. Name a narrower path", fs.ErrPermission, call.Tool.Name())
		return model.Message{}, refuse(ctx, call, err)
	}
	return result, err
}

// refuse returns err, and tells a tracer if it is a denial.
func refuse(ctx context.Context, call react.ToolCall, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		observe.Note(ctx, observe.Decision{Policy: "permission", Verdict: "denied", Tool: call.Tool.Name(), CallID: call.ID, Cause: err})
	}
	return err
}

// judgeCall returns an access with no policy for a call that the rules do not bind.
func (m *middleware) judgeCall(ctx context.Context, call react.ToolCall) (access, error) {
	u, bound := fileTools[call.Tool.Name()]
	if !bound || len(m.rules) == 0 || call.MalformedArgs != "" { // no tool runs on malformed arguments
		return access{}, nil
	}
	args, err := call.Tool.Check(call.Args)
	if err != nil {
		return access{}, err
	}
	return m.judge(ctx, u, args)
}
