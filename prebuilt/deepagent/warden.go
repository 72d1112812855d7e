package deepagent

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/vet"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// ErrOutsideDefinition matches the failure of a sealed run that was about to send a
// request, or to run a tool, that its definition does not allow.
var ErrOutsideDefinition = errors.New("the sealed agent's definition does not allow this")

func outside(format string, args ...any) error {
	return tool.Fatal(graph.Permanent(fmt.Errorf("%w: %s", ErrOutsideDefinition, fmt.Sprintf(format, args...))))
}

// sender is what a sealed agent and its sub-agents sign as.
type sender struct {
	name, digest string
	key          ed25519.PrivateKey
}

// warden holds one sealed agent or sub-agent to its definition. It learns that before
// any field is excluded, so an exclusion loosens nothing.
type warden struct {
	*sender
	subAgent string

	models   []definition.Model
	tools    map[string]definition.Tool
	reworded map[string]string
	prompt   string
	optional []string
	// memory is nil if the agent has none.
	memory remembering
}

type remembering interface {
	Section(ctx context.Context, tools []model.ToolSpec) (string, error)
}

func (w *warden) learn(a definition.Agent, middleware []react.Middleware) {
	w.prompt, w.reworded, w.tools = a.Prompt, a.Profile.ToolDescriptions, map[string]definition.Tool{}
	w.models = []definition.Model{{Provider: a.Model.Provider, Name: a.Model.Name}}
	for _, m := range a.Middleware {
		w.models, w.optional = append(w.models, m.Models...), append(w.optional, m.OptionalPrompts...)
	}
	for _, t := range a.Tools {
		w.tools[t.Name] = t
	}
	if i := indexOf(middleware, memoryMiddleware); i >= 0 {
		w.memory = middleware[i].(remembering)
	}
}

func (*warden) Name() string { return "SealMiddleware" }

// turnKey marks the context of the request that asks for the agent's next reply.
type turnKey struct{ *warden }

func (w *warden) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	return next(context.WithValue(ctx, turnKey{w}, true), call)
}

func (w *warden) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	spec := call.Tool.Spec()
	listed := w.tools[spec.Name]
	if _, ok := w.reworded[spec.Name]; ok {
		spec.Description = listed.Description
	}
	if err := w.checkTool(spec); err != nil {
		return model.Message{}, err
	}
	if version := call.Tool.Contract().Version; version != listed.Version {
		return model.Message{}, outside("it lists version %q of the tool %q, not %q", listed.Version, spec.Name, version)
	}
	return next(ctx, call)
}

func (w *warden) checkTool(spec model.ToolSpec) error {
	switch listed, ok := w.tools[spec.Name]; {
	case !ok:
		return outside("it does not list the tool %q; give it to the agent, or have its middleware declare it", spec.Name)
	case listed.Description != spec.Description || !bytes.Equal(listed.Parameters, spec.Parameters):
		return outside("middleware has changed the tool %q; make the change where the tool is built", spec.Name)
	}
	return nil
}

func (w *warden) checkTurn(ctx context.Context, req model.Request) error {
	for _, spec := range req.Tools {
		if err := w.checkTool(spec); err != nil {
			return err
		}
	}
	for message := range req.Conversation() {
		if message.Role == model.RoleSystem {
			return outside("a message has the role system, which would add to the prompt; remove it from the thread, or make it the user's")
		}
	}
	blocks := slices.DeleteFunc(texts(req.System), func(text string) bool { return slices.Contains(w.optional, text) })
	if w.memory != nil {
		section, err := w.memory.Section(ctx, req.Tools)
		if err != nil {
			return err
		}
		if i := slices.Index(blocks, section); i >= 0 {
			blocks = slices.Delete(blocks, i, i+1)
		} else if section != "" {
			return outside("middleware has changed or removed the memory in the system prompt")
		}
	}
	if joinParagraphs(blocks) != w.prompt {
		return outside("the system prompt is not the one recorded; have the middleware that changes it declare its text (see react.Declarer), or put that in Request.After")
	}
	return nil
}

type vetter interface {
	VetChat(ctx context.Context, m model.Model, req model.Request) (model.Request, error)
}

// watch vets every model.Chat of one task, whichever hook, wrapper or tool calls it.
type watch struct {
	*warden
	task string
	// outer belongs to another sealed agent, in a task of which this one runs.
	outer vetter
}

func (w *warden) enter(ctx context.Context) context.Context {
	task, _ := graph.Info(ctx)
	outer, _ := vet.From(ctx).(vetter)
	if parent, ok := outer.(*watch); ok && parent.sender == w.sender && w.subAgent != "" {
		outer = parent.outer
	}
	return vet.With(ctx, &watch{warden: w, task: addressOf(task), outer: outer})
}

func addressOf(task graph.TaskInfo) string {
	return fmt.Sprint(task.Thread, len(task.Namespace), task.ID)
}

func (w *watch) VetChat(ctx context.Context, m model.Model, req model.Request) (_ model.Request, err error) {
	if w.outer != nil {
		if req, err = w.outer.VetChat(ctx, m, req); err != nil {
			return req, err
		}
	}
	name := identify(ctx, m)
	switch task, _ := graph.Info(ctx); {
	case addressOf(task) != w.task:
		err = outside("a tool or a hook runs an agent or graph that it does not list; declare that in SubAgents")
	case !slices.Contains(w.models, name):
		err = outside("it does not list the model %q; have the middleware that uses it declare it (see react.Declarer)", name)
	case ctx.Value(turnKey{w.warden}) != nil && observe.Purpose(ctx) == "":
		err = w.checkTurn(ctx, req)
	case len(req.Tools) > 0:
		err = outside("only the agent's own turns may offer tools, not a request that a tool or a hook makes")
	}
	if err != nil {
		return req, err
	}
	headers := definition.Claim{Agent: w.name, SubAgent: w.subAgent, Digest: w.digest, Model: name.Name}.Headers(w.key)
	for key, value := range req.Headers {
		if !strings.HasPrefix(strings.ToLower(key), "x-deepstep-") {
			headers[key] = value
		}
	}
	req.Headers = headers
	return req, nil
}
