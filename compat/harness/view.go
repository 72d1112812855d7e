package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

// view is a trace less its wording: what the two sides must agree on.
type view struct {
	Refused  bool                     `json:"refused,omitempty"`
	Steps    []stepView               `json:"steps,omitempty"`
	Requests map[string][]requestView `json:"requests,omitempty"`
}

type stepView struct {
	Failed   bool                    `json:"failed,omitempty"`
	Pauses   []react.ApprovalRequest `json:"pauses,omitempty"`
	Messages []message               `json:"messages,omitempty"`
	Files    map[string]string       `json:"files,omitempty"`
	Todos    []middleware.Todo       `json:"todos,omitempty"`
	Response any                     `json:"response,omitempty"`
	Ran      []string                `json:"ran,omitempty"`
}

type requestView struct {
	Model    string     `json:"model"`
	System   []string   `json:"system,omitempty"`
	Tools    []toolView `json:"tools"`
	Forced   bool       `json:"forced,omitempty"`
	Format   bool       `json:"format,omitempty"`
	Messages []message  `json:"messages"`
}

type toolView struct {
	Name string `json:"name"`
	// Args gives each one's type and choices. It starts with "?" if it is optional.
	Args  map[string]string `json:"args,omitempty"`
	Marks []string          `json:"marks,omitempty"`
}

type message struct {
	Role   model.Role   `json:"type"`
	Name   string       `json:"name,omitempty"`
	Calls  []callView   `json:"calls,omitempty"`
	CallID string       `json:"call_id,omitempty"`
	Status model.Status `json:"status,omitempty"`
	Facts  []string     `json:"facts,omitempty"`
}

type callView struct {
	ID   string         `json:"id"`
	Name string         `json:"name"`
	Args map[string]any `json:"args,omitempty"`
}

const (
	summaryMark = "SUMMARY-1"
	// Each side names its saved files in its own way.
	savedResult  = "/large_tool_results/*"
	savedHistory = "/conversation_history/*"
)

var (
	// A mark, such as PROMPT-1, is a word by which a scenario's text is found again
	// inside a harness's own.
	mark      = regexp.MustCompile(`\b[A-Z]{3,}-\d+\b`)
	savedPath = regexp.MustCompile(`/(large_tool_results|conversation_history)/[\w-]+(\.md)?`)
	// shrunk is an old argument, of which a start and a notice are left.
	shrunk = regexp.MustCompile(`(?s)^(.{20}\.\.\.)\(.*\)$`)
	// landmark also finds what else a prompt or a notice must name.
	landmark = regexp.MustCompile(mark.String() + `|/(large_tool_results|conversation_history)/\*|(/[\w-]+)*/(SKILL|AGENTS)\.md|general-purpose`)
)

// reader makes a view of one side's trace.
type reader struct {
	ours bool
	// script is the scenario as JSON, and then its files.
	script []byte
}

func read(s scenario, t trace, ours bool) view {
	r := reader{ours: ours, script: encode(s)}
	for _, m := range s.Mounts {
		for path, data := range m.Files {
			r.script = fmt.Appendf(r.script, " %s%s %s", strings.TrimSuffix(m.Prefix, "/"), path, data)
		}
	}
	v := view{Refused: t.BuildError != "", Requests: map[string][]requestView{}}
	for conversation, requests := range t.Requests {
		for _, req := range requests {
			seen := requestView{req.Model, r.system(req.System), nil, req.Forced, req.Format, r.messages(req.Messages)}
			for _, spec := range req.Tools {
				seen.Tools = append(seen.Tools, toolView{spec.Name, arguments(spec.Parameters), r.marks(spec.Description)})
			}
			v.Requests[conversation] = append(v.Requests[conversation], seen)
		}
	}
	for _, o := range t.Steps {
		v.Steps = append(v.Steps, stepView{
			o.Error != "", r.pauses(o.Pauses), r.messages(o.Messages), r.files(o.Files), o.Todos,
			parse[any](o.Response), slices.Sorted(slices.Values(o.Ran)),
		})
	}
	return clone(v)
}

// parse returns the zero value for what is not JSON of that type.
func parse[T any](data []byte) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

func unnamed(text string) string { return savedPath.ReplaceAllString(text, "/$1/*") }

// marks returns the landmarks in text that are not a harness's own examples, each
// once, in order.
func (r reader) marks(text string) (found []string) {
	for _, m := range landmark.FindAllString(unnamed(text), -1) {
		expected := m == summaryMark || m == savedResult || m == savedHistory || bytes.Contains(r.script, []byte(m))
		if expected && !slices.Contains(found, m) {
			found = append(found, m)
		}
	}
	return found
}

// system joins each skill's description to its path, and sorts the skills: the layout
// of their list is wording.
func (r reader) system(text string) []string {
	marks := r.marks(text)
	isSkill := func(m string) bool { return strings.HasSuffix(m, "/SKILL.md") || strings.HasPrefix(m, "SKILL-") }
	start := slices.IndexFunc(marks, isSkill)
	if start < 0 {
		return marks
	}
	var skills []string
	end := start
	for ; end+1 < len(marks) && isSkill(marks[end]); end += 2 {
		skills = append(skills, strings.Join(sorted(marks[end:end+2]), " "))
	}
	return slices.Concat(marks[:start], sorted(skills), marks[end:])
}

// short stands for text, with a hash if that is long or binary.
func short(text string) string {
	if len(text) <= 200 && utf8.ValidString(text) {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%.30q (%d bytes, %x)", text, len(text), sum[:8])
}

func (r reader) messages(all []model.Message) (out []message) {
	for _, m := range all {
		seen := message{Role: m.Role, Name: m.Name, CallID: m.ToolCallID, Status: m.Status}
		for _, c := range m.ToolCalls {
			call := callView{c.ID, c.Name, parse[map[string]any]([]byte(unnamed(string(c.Args))))}
			for name, value := range call.Args {
				if text, ok := value.(string); ok {
					call.Args[name] = short(shrunk.ReplaceAllString(text, "$1"))
				}
			}
			seen.Calls = append(seen.Calls, call)
		}
		seen.Facts = r.facts(m)
		out = append(out, seen)
	}
	return out
}

func (r reader) pauses(all []react.ApprovalRequest) []react.ApprovalRequest {
	all = clone(all)
	for _, pause := range all {
		for i, action := range pause.Actions {
			pause.Actions[i].Args = encode(parse[any](action.Args))
			// Without a description of the scenario's, each side words its own.
			if !bytes.Contains(r.script, encode(action.Description)) {
				pause.Actions[i].Description = ""
			}
		}
	}
	slices.SortFunc(all, func(a, b react.ApprovalRequest) int { return bytes.Compare(encode(a), encode(b)) })
	return all
}

// files keeps every byte, except of a history, which each side lays out in its own way.
func (r reader) files(all map[string][]byte) map[string]string {
	out, saved := map[string]string{}, map[string][]string{}
	for path, data := range all {
		content := short(string(data))
		if strings.Contains(path, "/conversation_history/") {
			content = strings.Join(r.marks(string(data)), " ")
		}
		if name := unnamed(path); name != path {
			saved[name] = append(saved[name], content)
		} else {
			out[path] = content
		}
	}
	for name, contents := range saved {
		out[name] = strings.Join(slices.Sorted(slices.Values(contents)), " | ")
	}
	return out
}

type schema struct {
	Type       any               `json:"type"`
	Enum       []string          `json:"enum"`
	AnyOf      []schema          `json:"anyOf"`
	Items      *schema           `json:"items"`
	Properties map[string]schema `json:"properties"`
	Required   []string          `json:"required"`
}

func arguments(parameters json.RawMessage) map[string]string {
	return parse[schema](parameters).fields()
}

func (s schema) fields() map[string]string {
	fields := map[string]string{}
	for name, field := range s.Properties {
		if fields[name] = field.String(); !slices.Contains(s.Required, name) {
			fields[name] = "?" + fields[name]
		}
	}
	return fields
}

// String leaves out null, which only says again that an argument is optional.
func (s schema) String() string {
	switch {
	case s.AnyOf != nil:
		return s.AnyOf[0].String()
	case s.Items != nil:
		return "[]" + s.Items.String()
	case s.Properties != nil:
		return fmt.Sprint(s.fields())
	}
	if types, ok := s.Type.([]any); ok {
		s.Type = types[len(types)-1]
	}
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(s.Enum)), "|"), fmt.Sprint(s.Type))
}
