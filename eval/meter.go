package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/model"
)

var errOutOfCalls = errors.New("out of calls")

// meter is a model that counts, limits and writes down the calls of one attempt,
// whichever part of the harness makes them.
type meter struct {
	model.Model
	limit int

	mu      sync.Mutex
	outcome outcome
}

func (m *meter) record(change func(*outcome)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.outcome)
}

// Generate implements model.Model.
func (m *meter) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	var allowed bool
	m.record(func(o *outcome) {
		if allowed = o.Calls < m.limit; allowed {
			o.Calls++
		}
	})
	if !allowed {
		return model.Message{}, errOutOfCalls
	}
	reply, err := m.Model.Generate(ctx, req, emit)
	m.record(func(o *outcome) {
		o.Transcript += exchange(req, reply)
		if reply.Usage != nil {
			o.InputTokens += reply.Usage.InputTokens
			o.OutputTokens += reply.Usage.OutputTokens
		}
	})
	return reply, err
}

// exchange shows what the model was told since it last spoke, and its reply.
func exchange(req model.Request, reply model.Message) string {
	var text strings.Builder
	told := slices.Collect(req.Conversation())
	news := len(told)
	for news > 0 && told[news-1].Role != model.RoleAssistant {
		news--
	}
	for _, message := range told[news:] {
		fmt.Fprintf(&text, "[%s] %s\n", message.Role, message.Text())
	}
	fmt.Fprintf(&text, "[ai] %s\n", reply.Text())
	for _, call := range reply.ToolCalls {
		fmt.Fprintf(&text, "[call] %s %s%s\n", call.Name, call.Args, call.MalformedArgs)
	}
	return text.String()
}
