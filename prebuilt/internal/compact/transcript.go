package compact

import (
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Transcript writes messages out as Markdown, with their text and arguments verbatim.
// describe gives the line that stands for any other block, or "" to leave it out.
func Transcript(messages []model.Message, describe func(model.Block) string) string {
	var b strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&b, "### %s\n", heading(m))
		for _, block := range m.Content {
			text := block.Text
			if block.Type != model.BlockText {
				text = describe(block)
			}
			if text != "" {
				b.WriteString(text + "\n")
			}
		}
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "Call %s: %s %s%s\n", call.ID, call.Name, call.Args, call.MalformedArgs)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func heading(m model.Message) string {
	switch {
	case m.Role == model.RoleUser:
		return "User"
	case m.Role == model.RoleAssistant:
		return "Assistant"
	case m.Role == model.RoleSystem:
		return "System"
	case m.Status == model.StatusError:
		return fmt.Sprintf("Error from %s (%s)", m.Name, m.ToolCallID)
	}
	return fmt.Sprintf("Result of %s (%s)", m.Name, m.ToolCallID)
}
