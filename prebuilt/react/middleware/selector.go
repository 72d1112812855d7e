package middleware

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// LLMToolSelectorConfig configures LLMToolSelector. The zero value is ready to use.
type LLMToolSelectorConfig struct {
	// Model chooses the tools. The default is the model of the call.
	Model model.Model
	// Prompt replaces the instruction that comes before the list of tools.
	Prompt string
	// MaxTools, unless zero, is the most tools that are chosen.
	MaxTools int
	// AlwaysInclude names tools that are always offered, and do not count.
	AlwaysInclude []string
	// Unregistered allows names of tools that a wrapper supplies; see react.Approval.
	Unregistered bool
}

const (
	selectorPrompt   = "An assistant is about to work on the user's request. Do not answer it: choose the tools that the assistant may need."
	selectorAttempts = 3
)

// toolSelection is a run's choice. It names what is left out, so that a tool which
// appears later in the run is offered.
type toolSelection struct {
	Made    bool     `json:"made"`
	LeftOut []string `json:"left_out,omitempty"`
}

var selectedTools = state.Value[toolSelection]("tool_selection", state.Private)

type toolSelector struct{ config LLMToolSelectorConfig }

// LLMToolSelector has a model choose, from the user's last message, which tools to
// offer. It chooses once a run, and the tools keep their order, so that a provider's
// prompt cache holds. It saves tokens; it does not stop any tool from running.
func LLMToolSelector(config LLMToolSelectorConfig) react.Middleware { return toolSelector{config} }

func (toolSelector) Name() string              { return "LLMToolSelectorMiddleware" }
func (toolSelector) Channels() []state.Channel { return []state.Channel{selectedTools} }

func (s toolSelector) Validate(tools []model.ToolSpec) error {
	switch {
	case s.config.MaxTools < 0:
		return errors.New("MaxTools is negative: use a positive number, or zero for no limit")
	case s.config.Unregistered:
		return nil
	}
	return checkToolNames("AlwaysInclude", s.config.AlwaysInclude, tools)
}

func (toolSelector) BeforeAgent(context.Context, react.State) (graph.Command, error) {
	return graph.Update(selectedTools.Write(toolSelection{})), nil
}

func (s toolSelector) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	selection, err := selectedTools.Read(ctx)
	if err == nil && !selection.Made {
		// Written at once, so that a retry of the call does not choose again.
		if selection.LeftOut, err = s.leaveOut(ctx, call); err == nil {
			err = graph.Write(ctx, selectedTools.Write(toolSelection{Made: true, LeftOut: selection.LeftOut}))
		}
	}
	if err != nil {
		return react.ModelResult{}, fmt.Errorf("choosing tools: %w", err)
	}
	call.Tools = slices.DeleteFunc(slices.Clone(call.Tools), func(spec model.ToolSpec) bool {
		_, leftOut := slices.BinarySearch(selection.LeftOut, spec.Name)
		return leftOut && spec.Name != call.ToolChoice
	})
	return next(ctx, call)
}

// leaveOut returns the sorted names of the tools that are not to be offered.
func (s toolSelector) leaveOut(ctx context.Context, call react.ModelCall) ([]string, error) {
	var names []string
	var prompt strings.Builder
	prompt.WriteString(cmp.Or(s.config.Prompt, selectorPrompt) + "\n\n")
	for _, spec := range call.Tools {
		if !slices.Contains(s.config.AlwaysInclude, spec.Name) {
			names = append(names, spec.Name)
			fmt.Fprintf(&prompt, "- %s: %s\n", spec.Name, spec.Description)
		}
	}
	// From the state, since another wrapper may have summarized the request's.
	messages, err := react.Messages.Read(ctx)
	request := lastUserText(messages)
	if err != nil || len(names) == 0 || request == "" {
		return nil, err
	}
	prompt.WriteString("\n" + `Reply with JSON alone, the most useful tool first: {"tools": ["name", ...]}.`)
	if s.config.MaxTools > 0 {
		fmt.Fprintf(&prompt, " Choose at most %d.", s.config.MaxTools)
	}

	chooser := s.config.Model
	if chooser == nil {
		chooser = call.Model
	}
	aside := observe.WithPurpose(stream.Mute(ctx), "tool_selection")
	chosen, err := chooseTools(aside, chooser, names, model.Request{System: model.Text(prompt.String()), Messages: []model.Message{model.User(request)}})
	if s.config.MaxTools > 0 {
		chosen = chosen[:min(len(chosen), s.config.MaxTools)]
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(chosen, name) }), err
}

func lastUserText(messages []model.Message) string {
	for _, message := range slices.Backward(messages) {
		if compact.IsRequest(message) {
			return message.Text()
		}
	}
	return ""
}

// chooseTools asks until the reply is a list of the names.
func chooseTools(ctx context.Context, chooser model.Model, names []string, req model.Request) (chosen []string, err error) {
	info, err := chooser.Describe(ctx)
	if err != nil {
		return nil, err
	}
	if info.Format {
		enum, _ := jsonio.Marshal(names) // strings cannot fail
		req.Format = fmt.Appendf(nil, `{"type":"object","properties":{"tools":{"type":"array","items":{"type":"string","enum":%s}}},"required":["tools"],"additionalProperties":false}`, enum)
	}
	var problem error
	for range selectorAttempts {
		reply, err := model.Chat(ctx, chooser, req)
		if err != nil {
			return nil, err
		}
		if chosen, problem = readToolChoice(reply.Text(), names); problem == nil {
			return chosen, nil
		}
		req.After = []model.Message{model.Assistant(cmp.Or(reply.Text(), "(nothing)")), model.User("Try again: " + problem.Error() + ".")}
	}
	return nil, graph.Permanent(fmt.Errorf("the model %q failed %d times (%w): give the selector a stronger Model", info.Name, selectorAttempts, problem))
}

// readToolChoice ignores words around the JSON, and names that were not listed.
func readToolChoice(text string, names []string) (chosen []string, _ error) {
	var choice struct{ Tools []string }
	start := max(strings.IndexByte(text, '{'), 0)
	if json.NewDecoder(strings.NewReader(text[start:])).Decode(&choice) != nil || choice.Tools == nil {
		return nil, errors.New(`the reply must be JSON of the form {"tools": ["name", ...]}`)
	}
	for _, name := range choice.Tools {
		if slices.Contains(names, name) && !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	if len(chosen) == 0 && len(choice.Tools) > 0 {
		return nil, errors.New("the names must come from the list")
	}
	return chosen, nil
}
