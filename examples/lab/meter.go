package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// meter is a middleware that measures prompts. It is shared by sub-agents that run at once.
type meter struct {
	mu                    sync.Mutex
	calls, largest, total int
	estimated             bool
}

func (*meter) Name() string { return "Meter" }

// GuardModelCall stands inside all other middleware, so it sees what is really sent.
func (m *meter) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	result, err := next(ctx, call)
	if err != nil {
		return result, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var size int
	if usage := result.Message.Usage; usage != nil {
		size = usage.InputTokens
	} else {
		size, m.estimated = tokens.Request(call.Request), true
	}
	m.calls, m.largest, m.total = m.calls+1, max(m.largest, size), m.total+size
	return result, nil
}

func (m *meter) summary(window int) string {
	if m.calls == 0 {
		return "no calls"
	}
	text := fmt.Sprintf("largest prompt %d tokens, %d%% of the window; %d in all, over %d calls", m.largest, 100*m.largest/window, m.total, m.calls)
	if m.estimated {
		text += " (estimated: the server reports no usage)"
	}
	return text
}
