package progress

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// bar keeps a line of some text from passing for another argument.
const bar = "    │ "

// Request shows a call that waits for approval. Each argument is there in full, or
// as the diff of change.
func (t *Text) Request(asker string, action react.Action, change Change) {
	f, diff := &t.floor, change.diff()
	f.print(plain, "")
	f.print(yellow, safe.Line(asker)+" wants to call "+safe.Line(action.Name))
	for _, arg := range arguments(action.Args) {
		if diff != "" && slices.Contains(change.Covers, arg.name) {
			continue
		}
		var text string
		if json.Unmarshal(arg.value, &text) != nil || !strings.Contains(text, "\n") {
			f.print(plain, "  "+safe.Line(arg.name)+": "+safe.Text(arg.String()))
			continue
		}
		f.print(plain, "  "+safe.Line(arg.name)+":")
		for line := range strings.Lines(text) {
			f.print(plain, f.paint(faint, bar)+safe.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	if change.Note != "" {
		f.print(faint, "  ("+safe.Line(change.Note)+")")
	}
	t.showDiff(diff)
}

type argument struct {
	name  string
	value json.RawMessage
}

// String quotes text as Go does, which spares it the escapes that only HTML needs.
func (a argument) String() string {
	var text string
	if bytes.HasPrefix(a.value, []byte(`"`)) && json.Unmarshal(a.value, &text) == nil {
		return fmt.Sprintf("%q", text)
	}
	return string(a.value)
}

// arguments splits a JSON object. Short values come first, since they say what the
// long ones are for. A repeated name is listed each time.
func arguments(object json.RawMessage) (args []argument) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return []argument{{"arguments", object}}
		}
		args = append(args, argument{fmt.Sprint(name), value})
	}
	slices.SortStableFunc(args, func(a, b argument) int { return cmp.Compare(len(a.value), len(b.value)) })
	return args
}

func summarizeArgs(call model.ToolCall) string {
	if call.Name == "write_todos" {
		return "" // the list is shown once it is saved
	}
	parts := []string{call.MalformedArgs}
	for _, arg := range arguments(call.Args) {
		parts = append(parts, arg.name+"="+arg.String())
	}
	return safe.Line(strings.Join(parts, " "))
}

// summarizeResult returns the start of a result, and its length if there is more.
func summarizeResult(text string) string {
	text = strings.TrimSpace(text)
	start := cmp.Or(safe.Line(text[:min(len(text), 1000)]), "(empty)")
	if lines := strings.Count(text, "\n") + 1; lines > 3 {
		return fmt.Sprintf("(%d lines) %s", lines, start)
	}
	return start
}
