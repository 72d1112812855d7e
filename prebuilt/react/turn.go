package react

import (
	"slices"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/model"
)

// turn is a reply with the messages that follow it.
type turn struct {
	reply *model.Message
	after []model.Message
}

var noReply model.Message

// lastReply returns the index of the last reply, or -1.
func lastReply(messages []model.Message) int {
	i := len(messages) - 1
	for i >= 0 && messages[i].Role != model.RoleAssistant {
		i--
	}
	return i
}

func lastTurn(messages []model.Message) turn {
	if i := lastReply(messages); i >= 0 {
		return turn{reply: &messages[i], after: messages[i+1:]}
	}
	return turn{reply: &noReply}
}

// result returns the message that answers the call, or nil.
func (t turn) result(call model.ToolCall) *model.Message {
	for i := range t.after {
		if m := &t.after[i]; m.Role == model.RoleTool && m.ToolCallID == call.ID {
			return m
		}
	}
	return nil
}

func (t turn) unanswered() []model.ToolCall {
	if len(t.after) == 0 {
		return t.reply.ToolCalls
	}
	return slices.DeleteFunc(slices.Clone(t.reply.ToolCalls), func(call model.ToolCall) bool { return t.result(call) != nil })
}

func indexOfCall(calls []model.ToolCall, id string) int {
	return slices.IndexFunc(calls, func(call model.ToolCall) bool { return call.ID == id })
}

// withIDs gives each call an id of its own, by which results and approvals find it.
func withIDs(calls []model.ToolCall) (_ []model.ToolCall, changed bool) {
	for i := range calls {
		if id := calls[i].ID; id != "" && indexOfCall(calls, id) == i {
			continue
		}
		if !changed {
			calls, changed = slices.Clone(calls), true
		}
		calls[i].ID = ids.Random("call_")
	}
	return calls, changed
}
