package trajectory

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// strip removes whatever content was recorded.
func (l *loader) strip() {
	l.Prompts = nil
	for i := range l.Runs {
		run := &l.Runs[i]
		run.Error = ""
		for j := range run.Input {
			run.Input[j].Value = nil
		}
		for j := range run.Events {
			e := &run.Events[j]
			if e.Content, e.Detail = nil, ""; e.Kind == KindQuestion && !isWordless(e.Value) {
				e.Value = nil
			}
			for k := range e.Calls {
				e.Calls[k].Arguments = ""
			}
			for k := range e.Outputs {
				e.Outputs[k].Content = nil
			}
		}
	}
}

// packed keeps the bytes of text that is not UTF-8, which JSON would replace, in Data.
func packed(content model.Content) model.Content {
	content = slices.Clone(content)
	for i, block := range content {
		if block.Type == model.BlockText && !utf8.ValidString(block.Text) {
			content[i].Data = []byte(block.Text)
		}
	}
	return content
}

func unpacked(content model.Content) model.Content {
	content = slices.Clone(content)
	for i, block := range content {
		if block.Type == model.BlockText && block.Data != nil {
			content[i].Text, content[i].Data = string(block.Data), nil
		}
	}
	return content
}

// archive is what a thread's checkpoints hold of its conversations.
type archive struct {
	// messages has the latest version of each by id, which is the redacted one.
	messages map[string]model.Message
	// ids, results and arguments are by hash.
	ids       map[string]string
	results   map[string]model.Content
	arguments map[string]string
	// edited holds the ids of calls whose stored arguments are a person's.
	edited map[string]bool
}

// fill adds the conversations, and the content of runs that were recorded without.
func (l *loader) fill(ctx context.Context, namespaces []string) error {
	a := archive{map[string]model.Message{}, map[string]string{}, map[string]model.Content{}, map[string]string{}, map[string]bool{}}
	for _, namespace := range l.talkers {
		if _, kept := slices.BinarySearch(namespaces, namespace); !kept {
			continue // it was pruned, or never saved
		}
		messages, err := a.read(ctx, l.reader, namespace)
		if err != nil {
			return err
		}
		s := l.setups[namespace]
		conversation := Conversation{Agent: s.Agent, Tools: l.specs[s.Tools], Messages: messages}
		if s.HasPrompt {
			conversation.Prompt = s.Prompt
		}
		l.Conversations = append(l.Conversations, conversation)
	}
	for _, run := range l.Runs {
		for _, e := range run.Events {
			if e.Verdict == string(react.DecisionEdit) {
				a.edited[e.CallID] = true
			}
		}
	}
	for i, run := range l.Runs {
		for j := range run.Events {
			if e := &run.Events[j]; e.Kind == KindQuestion {
				e.Missing = e.Status == Finished && e.Value == nil
			} else if !l.whole[i] {
				a.fillEvent(e)
			}
		}
		for j := 0; j < len(run.Input) && !l.whole[i]; j++ {
			a.fillInput(&run.Input[j])
		}
	}
	return nil
}

// read adds every message that a namespace has held, and returns those that it holds.
func (a archive) read(ctx context.Context, reader *journal.Reader, namespace string) ([]model.Message, error) {
	entries, _, err := reader.Dump(ctx, namespace)
	if err != nil {
		return nil, err
	}
	head, err := reader.Head(ctx, namespace)
	if head == nil {
		return nil, err
	}
	var items [][]byte
	split := func(list []byte) {
		more, _ := codec.SplitList(list) // what is no list holds no messages
		items = append(items, more...)
	}
	name := react.Messages.Name()
	for _, entry := range entries {
		for i := 0; entry.Checkpoint != nil && i < len(entry.Checkpoint.Changes); i++ {
			if change := entry.Checkpoint.Changes[i]; change.Channel == name && change.Op == journal.Set {
				split(change.Data)
			} else if change.Channel == name {
				items = append(items, change.Items...)
			}
		}
	}
	past := len(items)
	if slices.Contains(head.State.Channels(), name) {
		split(head.State.Value(name))
	}
	present := len(items)
	// A step that is unfinished has its messages in notes.
	for _, note := range head.Notes {
		for _, w := range note.Writes {
			if w.Channel == name {
				split(w.Data)
			}
		}
	}

	messages := make([]model.Message, len(items))
	for i, item := range items {
		if err := codec.Unmarshal(item, &messages[i]); err != nil {
			return nil, fmt.Errorf("thread %q has a channel %q that holds no messages: %w", reader.Thread, name, err)
		}
		a.add(messages[i])
	}
	return slices.Clone(messages[past:present]), nil
}

func (a archive) add(m model.Message) {
	if a.messages[m.ID], a.ids[hashMessages("", m)] = m, m.ID; m.Role == model.RoleTool {
		a.results[hashContent(m.Content)] = m.Content
	}
	for _, call := range m.ToolCalls {
		c := callOf(call, true)
		a.arguments[c.Hash] = c.Arguments
	}
}

func (a archive) fillInput(w *Write) {
	var messages []model.Message
	for _, name := range w.Messages {
		if m, ok := a.messages[name]; ok {
			messages = append(messages, m)
		} else if id, ok := a.ids[name]; ok {
			m = a.messages[id]
			m.ID = ""
			messages = append(messages, m)
		}
	}
	if len(messages) > 0 && len(messages) == len(w.Messages) {
		w.Value, _ = json.Marshal(messages) // they were stored in the shape of their JSON
	}
}

func (a archive) fillEvent(e *Event) {
	switch e.Kind {
	case KindModel:
		a.fillReply(e)
	case KindTool:
		e.Calls[0].Arguments = a.arguments[e.Calls[0].Hash]
		a.fillResult(&e.Result)
		for i := range e.Outputs {
			if output := &e.Outputs[i]; output.Hash != e.Hash {
				a.fillResult(&output.Result)
			}
		}
	}
}

func (a archive) fillResult(r *Result) {
	r.Content = packed(a.results[r.Hash])
	r.Missing = r.Hash != "" && r.Content == nil
}

// fillReply gives a reply as it was stored, so after any repair or redaction.
func (a archive) fillReply(e *Event) {
	reply, stored := a.messages[e.ReplyID]
	if !stored {
		e.Missing = e.Hash != "" || len(e.Calls) > 0
		return
	}
	proposed := e.Calls
	e.Content, e.Calls = packed(reply.Content), nil
	for _, call := range reply.ToolCalls {
		c := callOf(call, true)
		if i := slices.IndexFunc(proposed, func(p Call) bool { return p.ID == c.ID && p.Hash != c.Hash }); i >= 0 && a.edited[c.ID] {
			c, e.Missing = proposed[i], true
		}
		e.Calls = append(e.Calls, c)
	}
}
