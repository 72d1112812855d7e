package mend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/internal/textcall"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
)

// Calls recovers and adjusts the calls of a reply to req, which is the request as it
// was sent. An attempt at a call that cannot run gives model.ErrBadToolCall.
func (m *Mender) Calls(ctx context.Context, req *model.Request, reply *model.Message) error {
	if len(req.Tools) == 0 {
		return nil
	}
	// With a format, JSON is the answer that was asked for.
	if len(reply.ToolCalls) == 0 && len(req.Format) == 0 {
		if err := m.recover(ctx, req, reply); err != nil {
			return err
		}
	}
	for i := range reply.ToolCalls {
		if call, changes := m.adjust(reply.ToolCalls[i], req.Tools); changes != nil {
			reply.ToolCalls = slices.Clone(reply.ToolCalls)
			reply.ToolCalls[i] = call
			emit(ctx, repair.Adjusted{Type: "repair_adjusted", MessageID: reply.ID, Call: call, Changes: changes})
		}
	}
	return nil
}

func (m *Mender) recover(ctx context.Context, req *model.Request, reply *model.Message) error {
	text := reply.Text()
	found, ok := textcall.Find(text)
	if !ok || echoes(text[found.Start:], req.Messages) {
		return nil
	}
	if found.Calls == nil {
		if !found.Tagged && m.offered(found.Name, req.Tools) == nil {
			return nil
		}
		return fmt.Errorf("%w: it was written as text, and is malformed or cut off", model.ErrBadToolCall)
	}
	for i, call := range found.Calls {
		switch {
		case m.offered(call.Name, req.Tools) != nil:
			found.Calls[i].ID = observe.Pin(ctx, fmt.Sprintf("call %d of %s", i, reply.ID), ids.Random("call_"))
		case found.Tagged:
			return fmt.Errorf("%w: it names %.64q, which is not a tool", model.ErrBadToolCall, call.Name)
		default:
			return nil
		}
	}
	content := slices.DeleteFunc(slices.Clone(reply.Content), func(b model.Block) bool { return b.Type == model.BlockText })
	reply.Content, reply.ToolCalls = slices.Concat(content, model.Text(strings.TrimSpace(text[:found.Start]))), found.Calls
	emit(ctx, repair.Recovered{Type: "repair_recovered", MessageID: reply.ID, Text: text[found.Start:], Calls: slices.Clone(found.Calls)})
	if send := stream.Pieces(ctx, reply.ID); send != nil {
		send(model.Chunk{ID: reply.ID, ToolCalls: slices.Clone(found.Calls)})
	}
	return nil
}

// echoWindow is how many of the latest messages a reply is compared with.
const echoWindow = 32

// echoes reports whether the model is only repeating what a user or a tool gave it,
// as when it is asked to show a file that holds a call.
func echoes(text string, messages []model.Message) bool {
	text = letters(strings.TrimPrefix(strings.TrimSpace(text), "```json"))
	return slices.ContainsFunc(messages[max(0, len(messages)-echoWindow):], func(m model.Message) bool {
		return (m.Role == model.RoleUser || m.Role == model.RoleTool) && strings.Contains(letters(m.Text()), text)
	})
}

// letters drops what a copy may differ in: spacing, fences and line numbers.
func letters(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq(strings.TrimLeft(line, " \t0123456789|:→")) {
			kept.WriteString(strings.Trim(word, "`"))
		}
	}
	return kept.String()
}

// offered returns the one tool that a name stands for, or nil.
func (m *Mender) offered(name string, tools []model.ToolSpec) (match *model.ToolSpec) {
	for i := range tools {
		if tools[i].Name == name {
			return &tools[i]
		}
	}
	if _, withheld := m.tools[name]; withheld {
		return nil
	}
	for _, namespace := range []string{"functions.", "tools.", "default_api."} {
		name = strings.TrimPrefix(name, namespace)
	}
	for i := range tools {
		if schema.Fold(tools[i].Name) == schema.Fold(name) {
			if match != nil {
				return nil
			}
			match = &tools[i]
		}
	}
	return match
}

func (m *Mender) adjust(call model.ToolCall, tools []model.ToolSpec) (_ model.ToolCall, changes []string) {
	spec := m.offered(call.Name, tools)
	if spec == nil {
		return call, nil
	}
	if spec.Name != call.Name {
		changes = append(changes, fmt.Sprintf("read the name %.64q as %q", call.Name, spec.Name))
		call.Name = spec.Name
	}
	// A schema that does not compile is for whoever offered it to report.
	if s, err := m.schemaOf(spec); err == nil {
		var notes []string
		call.Args, notes = s.Mend(call.Args)
		changes = append(changes, notes...)
	}
	return call, changes
}
