package summarize

import (
	"encoding/json"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
)

const (
	maxArgument  = 2000
	argumentHead = 20
	argumentGap  = "...(left out here; the call had it all)"
)

// shrinkArguments cuts the long strings in the file writes of the first n messages,
// since the files hold them. It returns the index of the last message changed, or -1.
func shrinkArguments(messages []model.Message, n, limit int) (_ []model.Message, last int) {
	last = -1
	for i, m := range messages[:n] {
		for j, call := range m.ToolCalls {
			args, ok := shrinkCall(call, limit)
			if !ok {
				continue
			}
			if last < 0 {
				messages = slices.Clone(messages)
			}
			if last != i {
				messages[i].ToolCalls, last = slices.Clone(m.ToolCalls), i
			}
			messages[i].ToolCalls[j].Args = args
		}
	}
	return messages, last
}

func shrinkCall(call model.ToolCall, limit int) (_ json.RawMessage, changed bool) {
	var args map[string]json.RawMessage
	if len(call.Args) <= limit || call.Name != "write_file" && call.Name != "edit_file" || json.Unmarshal(call.Args, &args) != nil {
		return nil, false
	}
	for name, value := range args {
		var text string
		if name != "file_path" && json.Unmarshal(value, &text) == nil && len(compact.Head(text, limit)) < len(text) {
			args[name], _ = json.Marshal(compact.Head(text, argumentHead) + argumentGap) // A string always marshals.
			changed = true
		}
	}
	shrunk, err := json.Marshal(args)
	return shrunk, changed && err == nil
}
