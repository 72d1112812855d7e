package ui

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
)

// pageMessages is how many messages are sent, before those that keep a turn whole.
const pageMessages = 60

// conversation is a stretch of the messages.
type conversation struct {
	// Start is the index of the first one, among Total.
	Start    int       `json:"start"`
	Total    int       `json:"total"`
	Messages []message `json:"messages"`
	// Children lists the namespaces of the sub-agents that each tool call ran.
	Children map[string][]string `json:"children"`
}

type message struct {
	langchain.Message
	Cut bool `json:"cut"`
}

// messagesOf returns the conversation with the messages that are saved but not applied
// yet, such as a reply that waits for approval.
func messagesOf(view threads.View) (items []json.RawMessage, ok bool) {
	if stored := view.Values[messagesChannel]; stored != nil && json.Unmarshal(stored, &items) != nil {
		return nil, false
	}
	for _, u := range view.Unapplied {
		var written []json.RawMessage
		if u.Channel != messagesChannel || json.Unmarshal(u.Value, &written) != nil {
			continue
		}
		for _, item := range written {
			m, valid := parseMessage(item)
			if !valid {
				continue
			}
			id, _ := json.Marshal(m.ID) // a string always encodes
			if i := slices.IndexFunc(items, func(old json.RawMessage) bool { return hasID(old, id) }); i >= 0 {
				items[i] = item
			} else {
				items = append(items, item)
			}
		}
	}
	if len(items) > 0 {
		_, ok = parseMessage(items[0])
	}
	return items, ok
}

// hasID need not decode the message, whose id is its first field.
func hasID(item, id json.RawMessage) bool {
	rest, ok := bytes.CutPrefix(item, []byte(`{"id":`))
	return ok && bytes.HasPrefix(rest, id)
}

// conversation returns the stretch before end, or the last one if that is zero.
func (r *reading) conversation(view threads.View, items []json.RawMessage, end int) (_ *conversation, err error) {
	if end == 0 || end > len(items) {
		end = len(items)
	}
	isResult := func(i int) bool {
		m, _ := parseMessage(items[i])
		return m.Role == model.RoleTool
	}
	c := &conversation{Start: max(end-pageMessages, 0), Total: len(items)}
	for least := max(c.Start-pageMessages, 0); c.Start > least && isResult(c.Start); {
		c.Start--
	}
	for most := min(end+pageMessages, len(items)); end < most && isResult(end); {
		end++
	}
	calls := map[string]bool{}
	for _, item := range items[c.Start:end] {
		m, _ := parseMessage(item)
		for _, call := range m.ToolCalls {
			calls[call.ID] = true
		}
		c.Messages = append(c.Messages, shorten(m))
	}
	c.Children, err = r.children(view, calls)
	return c, err
}

// shorten cuts a message's long texts and leaves out its media's data.
func shorten(m model.Message) (shown message) {
	short := func(text string) string {
		shown.Cut = shown.Cut || len(text) > maxMessage
		return cut(text, maxMessage)
	}
	for i := range m.Content {
		m.Content[i].Text, m.Content[i].Data = short(m.Content[i].Text), nil
	}
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		var args map[string]json.RawMessage
		if call.MalformedArgs = short(call.MalformedArgs); len(call.Args) <= maxMessage || json.Unmarshal(call.Args, &args) != nil {
			continue
		}
		for name, arg := range args {
			if text := string(arg); len(text) > maxMessage {
				_ = json.Unmarshal(arg, &text)            // any other value is cut as its JSON
				args[name], _ = json.Marshal(short(text)) // a string always encodes
			}
		}
		call.Args, _ = json.Marshal(args) // they were JSON
	}
	shown.Message = langchain.MessageOf(m)
	return shown
}

// children finds the sub-agents of tool calls. It follows the checkpoint's own ancestors,
// since after a fork a call has run on several branches.
func (r *reading) children(view threads.View, calls map[string]bool) (map[string][]string, error) {
	found := map[string][]string{}
	if len(calls) == 0 {
		return found, nil
	}
	namespaces, err := r.reader.Saver.Namespaces(r.Context(), r.thread.ID)
	byCaller := map[string][]string{}
	for _, namespace := range namespaces {
		if caller := journal.CallerOf(namespace); namespace != r.ref.Namespace && strings.HasPrefix(namespace, r.ref.Namespace) && !journal.IsDiary(namespace) {
			byCaller[caller] = append(byCaller[caller], namespace)
		}
	}
	if err != nil || len(byCaller) == 0 {
		return found, err
	}
	ancestor, err := r.reader.ParseID(view.Ref.Checkpoint)
	if err != nil {
		return nil, err
	}
	for step, err := range r.reader.Steps(r.Context(), r.ref.Namespace, ancestor) {
		if err != nil || len(calls) == 0 {
			return found, err
		} else if step.Seq != ancestor {
			continue
		}
		ancestor = step.Parent
		for place, task := range step.Next {
			var job struct{ Calls []string }
			input, _ := codec.ToJSON(task.Input)
			_ = json.Unmarshal(input, &job) // any other task has no calls
			for _, call := range job.Calls {
				if !calls[call] {
					continue
				}
				delete(calls, call)
				for _, caller := range journal.TaskNamespaces(r.ref.Namespace, task.Node, step.TaskID(r.ref.Namespace, place)) {
					for _, child := range byCaller[caller] {
						// Calls that share a task are told apart in the namespace.
						if len(job.Calls) == 1 || strings.Contains(child, call) {
							found[call] = append(found[call], child)
						}
					}
				}
			}
		}
	}
	return found, nil
}
