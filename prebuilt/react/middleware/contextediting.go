package middleware

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// ContextEditingConfig configures ContextEditing. The zero value is ready to use.
type ContextEditingConfig struct {
	// Trigger is the estimated size of a request, in tokens, above which results are
	// cleared. The default is 100,000. Three quarters of the model's window applies
	// instead if that is less.
	Trigger int
	// Keep is how many of the newest results stay. The default is 3; a negative
	// value means none. Results that the model has not yet seen always stay.
	Keep int
	// ClearAtLeast, unless zero, stops the clearing, which starts at the oldest
	// result, once it has freed so many tokens and the request is within Trigger.
	ClearAtLeast int
	// ClearInputs also empties the arguments of the calls whose results are cleared.
	ClearInputs bool
	// ExcludeTools names tools whose results are never cleared.
	ExcludeTools []string
	// Unregistered allows names of tools that a wrapper supplies; see react.Approval.
	Unregistered bool
}

var (
	clearedResult = model.Text("[cleared]")
	clearedArgs   = json.RawMessage("{}")
)

// editProgress spares each turn from measuring the whole history again. It is never
// saved: a resumed run works it out anew, and arrives at the same request.
type editProgress struct {
	cursor compact.Cursor
	tokens int
	// Clearing the results among the first cut messages frees so many tokens.
	cut, freed int
	trigger    int
}

var editedSoFar = state.Untracked[editProgress]("context_editing", state.Private)

type contextEditing struct{ config ContextEditingConfig }

// ContextEditing replaces old tool results with "[cleared]" when a request grows too
// large. It changes the request only: the thread keeps every result.
func ContextEditing(config ContextEditingConfig) react.Middleware {
	config.Trigger, config.Keep = cmp.Or(config.Trigger, 100_000), cmp.Or(config.Keep, 3)
	return contextEditing{config}
}

func (contextEditing) Name() string              { return "ContextEditingMiddleware" }
func (contextEditing) Channels() []state.Channel { return []state.Channel{editedSoFar} }

func (e contextEditing) Validate(tools []model.ToolSpec) error {
	switch {
	case e.config.Trigger < 0 || e.config.ClearAtLeast < 0:
		return errors.New("the Trigger or ClearAtLeast is negative: use a positive number, or zero for the default")
	case e.config.Unregistered:
		return nil
	}
	return checkToolNames("ExcludeTools", e.config.ExcludeTools, tools)
}

func (e contextEditing) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	info, err := call.Model.Describe(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	trigger := e.config.Trigger
	if info.Window > 0 {
		trigger = min(trigger, info.Window*3/4)
	}
	p, err := editedSoFar.Read(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	p.measure(call.Messages, trigger)
	rest := call.Request
	rest.Messages = nil
	if excess := tokens.Request(rest) + p.tokens - trigger; excess > 0 {
		e.advance(&p, call.Messages, excess)
		call.Messages = e.cleared(call.Messages, p.cut)
	}
	if err := graph.Write(ctx, editedSoFar.Write(p)); err != nil {
		return react.ModelResult{}, err
	}
	return next(ctx, call)
}

// measure adds the new messages, or starts again if the old ones have changed.
func (p *editProgress) measure(messages []model.Message, trigger int) {
	seen := p.cursor.Advance(messages)
	if seen == 0 || p.trigger != trigger {
		seen, *p = 0, editProgress{cursor: p.cursor, trigger: trigger}
	}
	p.tokens += tokens.Messages(messages[seen:]...)
}

func (e contextEditing) clears(message *model.Message) bool {
	return message.Role == model.RoleTool && !slices.Contains(e.config.ExcludeTools, message.Name)
}

// advance moves the cut towards the results that stay.
func (e contextEditing) advance(p *editProgress, messages []model.Message, excess int) {
	end := len(messages)
	for kept, seen := 0, false; end > p.cut && (kept < e.config.Keep || !seen); end-- {
		switch messages[end-1].Role {
		case model.RoleTool:
			kept++
		case model.RoleAssistant:
			seen = true
		}
	}
	for ; p.cut < end && (e.config.ClearAtLeast == 0 || p.freed < max(e.config.ClearAtLeast, excess)); p.cut++ {
		if message := &messages[p.cut]; e.clears(message) {
			p.freed += tokens.Content(message.Content) - tokens.Content(clearedResult)
		}
	}
}

// cleared returns a shallow copy. Each message keeps its place in Request.Messages,
// where other middleware looks for the history.
func (e contextEditing) cleared(messages []model.Message, cut int) []model.Message {
	if cut == 0 {
		return messages
	}
	edited := slices.Clone(messages)
	var calls []model.ToolCall // the last reply's, copied
	for i := range cut {
		switch message := &edited[i]; {
		case e.clears(message):
			message.Content = clearedResult
			if at := slices.IndexFunc(calls, func(call model.ToolCall) bool { return call.ID == message.ToolCallID }); at >= 0 {
				calls[at].Args, calls[at].MalformedArgs = clearedArgs, ""
			}
		case e.config.ClearInputs && message.Role == model.RoleAssistant:
			calls = slices.Clone(message.ToolCalls)
			message.ToolCalls = calls
		}
	}
	return edited
}
