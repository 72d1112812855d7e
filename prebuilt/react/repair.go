package react

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

const (
	cutShort = "This call was interrupted before it returned, so it may or may not have taken effect."
	neverRan = "This call was dropped before it started, so it had no effect."
)

// unstarted holds the id of a reply whose unanswered calls are known not to have run,
// since the model node stopped or jumped before it passed them on.
var unstarted = state.Value[string]("agent_unstarted", state.Private)

// markUnstarted returns the write that records the last reply in unstarted, if it
// has calls without a result.
func markUnstarted(ctx context.Context) ([]state.Write, error) {
	messages, err := Messages.Read(ctx)
	if t := lastTurn(messages); err == nil && len(t.unanswered()) > 0 {
		return []state.Write{unstarted.Write(t.reply.ID)}, nil
	}
	return nil, err
}

// pairResults returns the writes that give each tool call exactly one result, right after
// its reply, and drop results that have no call. Providers refuse anything else, and
// new input on a stopped thread leaves calls unanswered.
func pairResults(ctx context.Context, messages []model.Message) ([]state.Write, error) {
	from := firstBrokenTurn(messages)
	if from == len(messages) {
		return nil, nil
	}
	unstartedID, err := unstarted.Read(ctx)
	if err != nil {
		return nil, err
	}
	broken := messages[from:]
	mended := paired(broken, unstartedID)
	for len(broken) > 0 && len(mended) > 0 && broken[0].ID == mended[0].ID {
		broken, mended = broken[1:], mended[1:]
	}
	removals := make([]model.Message, len(broken))
	for i := range broken {
		removals[i] = reducers.RemoveMessage(broken[i].ID)
	}
	// As two writes, since a message that one write removes and adds keeps its place.
	return []state.Write{add(removals...), add(mended...)}, nil
}

// readRepaired returns the conversation with its last turn repaired. A jump, a tool
// or a state update can break that one in mid-run.
func readRepaired(ctx context.Context) ([]model.Message, error) {
	messages, err := Messages.Read(ctx)
	last := lastReply(messages)
	if err != nil || last < 0 {
		return messages, err
	}
	writes, err := pairResults(ctx, messages[last:])
	if len(writes) == 0 {
		return messages, err
	}
	if err := graph.Write(ctx, writes...); err != nil {
		return nil, err
	}
	return Messages.Read(ctx)
}

// firstBrokenTurn returns where pairResults has to start, or len(messages).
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

func paired(messages []model.Message, unstartedID string) []model.Message {
	var mended []model.Message
	// open says where the result of each call goes. Models reuse ids, so a result
	// belongs to the latest call that has its id.
	open := map[string]int{}
	for _, message := range messages {
		if message.Role != model.RoleTool {
			mended = append(mended, message)
			text := cutShort
			if message.ID == unstartedID {
				text = neverRan
			}
			for _, call := range message.ToolCalls {
				open[call.ID] = len(mended)
				mended = append(mended, model.ToolError(call, text))
			}
		} else if at, ok := open[message.ToolCallID]; ok {
			mended[at] = message
			delete(open, message.ToolCallID)
		}
	}
	return mended
}
