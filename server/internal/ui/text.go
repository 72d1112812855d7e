package ui

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/excerpt"
	"github.com/deepstep-go/deepstep/model"
)

// These bound what is sent of a text, in bytes, until the page asks for all of it.
const (
	maxLine    = 160
	maxMessage = 4 << 10
	maxValue   = 32 << 10
)

func cut(text string, limit int) string { return excerpt.Bytes(text, limit, "…") }

func oneLine(text string) string {
	return cut(strings.Join(strings.Fields(cut(text, 4*maxLine)), " "), maxLine)
}

func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil {
		return string(value)
	}
	return text.String()
}

func parseMessage(value json.RawMessage) (m model.Message, ok bool) {
	roles := []model.Role{model.RoleSystem, model.RoleUser, model.RoleAssistant, model.RoleTool}
	return m, json.Unmarshal(value, &m) == nil && slices.Contains(roles, m.Role)
}

func storedMessage(data []byte) (model.Message, bool) {
	value, _ := codec.ToJSON(data) // what has no JSON is no message
	return parseMessage(value)
}

// file is an entry of a deep agent's files.
type file struct {
	Content  string `json:"content"`
	Encoding string `json:"encoding"`
}

// readable returns a stored value as a person would read it: a message, a file or a
// string by its text, and anything else as JSON.
func readable(data []byte) (string, error) {
	if data == nil {
		return "", nil
	}
	value, err := codec.ToJSON(data)
	if err != nil {
		return "", err
	}
	var (
		text string
		f    file
	)
	if m, ok := parseMessage(value); ok {
		lines := []string{m.Text()}
		for _, call := range m.ToolCalls {
			lines = append(lines, "→ "+call.Name+" "+string(call.Args)+call.MalformedArgs)
		}
		return string(m.Role) + ": " + strings.TrimSpace(strings.Join(lines, "\n")), nil
	} else if json.Unmarshal(value, &f) == nil && f.Encoding == "utf-8" && f.Content != "" {
		return f.Content, nil
	} else if json.Unmarshal(value, &text) == nil && text != "" {
		return text, nil
	}
	return indented(value), nil
}
