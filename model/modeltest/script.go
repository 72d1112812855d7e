package modeltest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/model"
)

// Script returns a model that gives the replies in order, and an error after the
// last. Model.With tunes it.
//
// It keeps no cursor: a request that holds n assistant messages gets reply n+1.
// So one script serves many threads at once, and carries on in the right place
// when a thread resumes in a new process. If the history gets shorter, as it
// does when summarized, the script goes back too; use New for such a test.
func Script(replies ...model.Message) *Model {
	script := make([]model.Message, len(replies))
	for i, reply := range replies {
		script[i] = clone(reply)
	}
	return New(func(_ context.Context, req model.Request) (model.Message, error) {
		given := countReplies(req.Before) + countReplies(req.Messages) + countReplies(req.After)
		if given >= len(script) {
			return model.Message{}, fmt.Errorf("modeltest: the script ran out: reply %d was asked for, and it has %d", given+1, len(script))
		}
		return script[given], nil
	})
}

// Call returns a call of the named tool, with args as JSON; nil means none. Its
// ID is left for model.Chat to fill. Call panics if args cannot be marshalled.
func Call(name string, args any) model.ToolCall {
	if args == nil {
		args = struct{}{}
	}
	data, err := json.Marshal(args)
	if err != nil {
		panic(fmt.Sprintf("modeltest: arguments of %s: %v", name, err))
	}
	return model.ToolCall{Name: name, Args: data}
}

func countReplies(messages []model.Message) int {
	n := 0
	for i := range messages {
		if messages[i].Role == model.RoleAssistant {
			n++
		}
	}
	return n
}

// clone returns a message that shares no memory with m.
func clone(m model.Message) model.Message {
	m.Content = slices.Clone(m.Content)
	for i := range m.Content {
		m.Content[i].Data = slices.Clone(m.Content[i].Data)
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		m.ToolCalls[i].Args = slices.Clone(m.ToolCalls[i].Args)
	}
	if m.Usage != nil {
		m.Usage = new(*m.Usage)
	}
	return m
}
