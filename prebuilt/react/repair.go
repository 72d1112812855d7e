package react

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

const cutShort = "This call was interrupted before it returned, so it may or may not have taken effect."

// repair returns the writes that give each tool call exactly one result, right after
// its reply, and drop results that have no call. Providers refuse anything else, and
// new input on a stopped thread leaves calls unanswered.
func repair(messages []model.Message) []state.Write {
	from := firstBrokenTurn(messages)
	if from == len(messages) {
		return nil
	}
	broken := messages[from:]
	mended := mend(broken)
	for len(broken) > 0 && len(mended) > 0 && broken[0].ID == mended[0].ID {
		broken, mended = broken[1:], mended[1:]
	}
	removals := make([]model.Message, len(broken))
	for i := range broken {
		removals[i] = reducers.RemoveMessage(broken[i].ID)
	}
	// As two writes, since a message that one write removes and adds keeps its place.
	return []state.Write{add(removals...), add(mended...)}
}

// readRepaired returns the conversation with its last turn repaired. A jump, a tool
// or a state update can break that one in mid-run.
func readRepaired(ctx context.Context) ([]model.Message, error) {
	messages, err := Messages.Read(ctx)
	last := lastReply(messages)
	if err != nil || last < 0 {
		return messages, err
	}
	writes := repair(messages[last:])
	if len(writes) == 0 {
		return messages, nil
	}
	if err := graph.Write(ctx, writes...); err != nil {
		return nil, err
	}
	return Messages.Read(ctx)
}

// firstBrokenTurn returns where repair has to start, or len(messages).
func firstBrokenTurn(messages []model.Message) int {
	for i := 0; i < len(messages); {
		calls := messages[i].ToolCalls
		end := i + 1
		for end < len(messages) && messages[end].Role == model.RoleTool {
			end++
		}
		t := turn{reply: &messages[i], after: messages[i+1 : end]}
		if messages[i].Role == model.RoleTool || len(t.after) != len(calls) ||
			slices.ContainsFunc(calls, func(call model.ToolCall) bool { return t.result(call) == nil }) {
			return i
		}
		i = end
	}
	return len(messages)
}

func mend(messages []model.Message) []model.Message {
	var mended []model.Message
	// open says where the result of each call goes. Models reuse ids, so a result
	// belongs to the latest call that has its id.
	open := map[string]int{}
	for _, message := range messages {
		if message.Role != model.RoleTool {
			mended = append(mended, message)
			for _, call := range message.ToolCalls {
				open[call.ID] = len(mended)
				mended = append(mended, model.ToolError(call, cutShort))
			}
		} else if at, ok := open[message.ToolCallID]; ok {
			mended[at] = message
			delete(open, message.ToolCallID)
		}
	}
	return mended
}
