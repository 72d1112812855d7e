package mend

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
)

// maxPeriod is the most turns in a round that is noticed.
const maxPeriod = 4

// Loop is a round of turns that the conversation ends by repeating. The zero Loop is none.
type Loop struct {
	tools   []string
	repeats int
	// forbidden is the calls that would start one round too many.
	forbidden []model.ToolCall
}

// Warn looks for a loop at the end of messages. If there is one, it adds a warning to req.
func (m *Mender) Warn(ctx context.Context, messages []model.Message, req *model.Request) Loop {
	limit := m.config.MaxRepeats
	if limit < 0 {
		return Loop{}
	}
	_, earlier := cutTurn(messages)
	for period := 1; period <= maxPeriod && earlier != nil; period++ {
		repeats := 1 + sameTurns(messages, earlier, period*(limit-1))/period
		if repeats < max(2, limit-limit/2) {
			_, earlier = cutTurn(earlier)
			continue
		}
		loop := Loop{repeats: repeats}
		round := messages[len(earlier):]
		for i := range round {
			for _, call := range round[i].ToolCalls {
				loop.tools = append(loop.tools, call.Name)
			}
		}
		loop.tools = slices.Compact(loop.tools)
		if repeats >= limit {
			loop.forbidden = round[0].ToolCalls
		}
		req.After = WithHint(req.After, fmt.Sprintf("You have called %s %d times with the same arguments, and got the same results. "+
			"Doing so again will not help. Use the results you have, try something different, or say what is in your way.", strings.Join(loop.tools, ", "), repeats))
		stream.Emit(ctx, repair.Warned{Type: "repair_warned", Tools: loop.tools, Repeats: repeats})
		return loop
	}
	return Loop{}
}

// Stop returns an error if the reply carries on a loop that has reached its limit.
func (l *Loop) Stop(reply *model.Message) error {
	if l.forbidden == nil || !sameCalls(l.forbidden, reply.ToolCalls) {
		return nil
	}
	return &repair.LoopError{Tools: l.tools, Repeats: l.repeats}
}

// cutTurn splits off the reply and the results that messages end with. Both parts are
// nil if they end otherwise, as they do when the user has spoken.
func cutTurn(messages []model.Message) (turn, before []model.Message) {
	i := len(messages) - 1
	for i >= 0 && messages[i].Role == model.RoleTool {
		i--
	}
	if i < 0 || len(messages[i].ToolCalls) == 0 {
		return nil, nil
	}
	return messages[i:], messages[:i]
}

// sameTurns counts, up to most, the turns that a and b both end with.
func sameTurns(a, b []model.Message, most int) (n int) {
	for ; n < most; n++ {
		var x, y []model.Message
		x, a = cutTurn(a)
		y, b = cutTurn(b)
		if x == nil || len(x) != len(y) {
			return n
		}
		for i := 1; i < len(x); i++ {
			if !slices.EqualFunc(x[i].Content, y[i].Content, sameBlock) {
				return n
			}
		}
		if !sameCalls(x[0].ToolCalls, y[0].ToolCalls) {
			return n
		}
	}
	return n
}

func sameBlock(a, b model.Block) bool { return a.Text == b.Text && bytes.Equal(a.Data, b.Data) }

func sameCalls(a, b []model.ToolCall) bool {
	return slices.EqualFunc(a, b, func(a, b model.ToolCall) bool {
		return a.Name == b.Name && a.MalformedArgs == b.MalformedArgs && schema.SameObject(a.Args, b.Args)
	})
}
