package trajectory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// compare words how req, whose hashes are now, differs from the recorded request.
func (t *Trajectory) compare(was, now Request, req model.Request) (Change, string) {
	switch before, recorded := t.Prompts[was.Prompt]; {
	case was.Purpose != now.Purpose:
		return Prompt, fmt.Sprintf("the model is asked for a %s, but in the record for a %s", cmp.Or(now.Purpose, "turn"), cmp.Or(was.Purpose, "turn"))
	case was.Tools != now.Tools:
		return ToolSchema, compareTools(t.Schemas[was.Tools], hashSpecs(req.Tools))
	case was.Prompt != now.Prompt && recorded:
		return Prompt, "in the system prompt, " + contrast(before, promptOf(req))
	case was.Prompt != now.Prompt:
		return Prompt, "the system prompt is not the recorded one"
	}
	return Prompt, "the messages, or the format asked for, are not the recorded ones"
}

func compareTools(was, now map[string]string) string {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was[name] == "" {
			changes = append(changes, name+" is new")
		} else if was[name] != now[name] {
			changes = append(changes, name+" has another description or schema")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if now[name] == "" {
			changes = append(changes, name+" is gone")
		}
	}
	return cmp.Or(strings.Join(changes, "; "), "the tools come in another order, or are spelt otherwise")
}

// contrast quotes two texts from shortly before the point at which they part.
func contrast(was, now string) string {
	const lead = 20
	a, b := []rune(was), []rune(now)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(0, same-lead)
	return fmt.Sprintf("%.80q is now %.80q", string(a[from:]), string(b[from:]))
}

func textOf(content model.Content) string { return model.Message{Content: content}.Text() }

// subjectOf names the calls of an approval.
func subjectOf(payload any) string {
	request, _ := payload.(react.ApprovalRequest)
	var names []string
	for _, action := range request.Actions {
		names = append(names, action.Name)
	}
	if len(names) == 0 {
		return ""
	}
	return " about " + strings.Join(names, ", ")
}
