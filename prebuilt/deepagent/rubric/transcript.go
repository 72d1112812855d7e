package rubric

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
)

const (
	maxMessages = 30
	// maxChars limits each message. To fit a window that shrinks, as far as minChars.
	maxChars = 4000
	minChars = 125
)

// An entry is a message as the grader sees it.
type entry struct {
	position int
	heading  string
	text     string
	// vital entries, the requests and the answer, are the last to be shortened.
	vital bool
}

// transcript shows the first and the latest request and the last messages, in at most
// room tokens. It reports false if not even the vital ones fit.
func transcript(messages []model.Message, room int) (_ string, fits bool) {
	entries := choose(messages)
	for vitalChars, otherChars := maxChars, maxChars; vitalChars >= minChars; {
		if text := render(entries, vitalChars, otherChars); tokens.Text(text) <= room {
			return text, true
		}
		switch oldest := slices.IndexFunc(entries, func(e entry) bool { return !e.vital }); {
		case oldest < 0:
			vitalChars /= 2
		case otherChars > 4*minChars:
			otherChars /= 2
		default:
			entries = slices.Delete(entries, oldest, oldest+1)
		}
	}
	return "", false
}

func choose(messages []model.Message) (entries []entry) {
	vital := []int{slices.IndexFunc(messages, compact.IsRequest)}
	for _, wanted := range []func(model.Message) bool{compact.IsRequest, func(m model.Message) bool { return m.Role == model.RoleAssistant }} {
		for i, m := range slices.Backward(messages) {
			if wanted(m) {
				vital = append(vital, i)
				break
			}
		}
	}
	vital = append(vital, len(messages)-1)
	positions := slices.Clone(vital)
	for i := max(0, len(messages)-maxMessages); i < len(messages); i++ {
		positions = append(positions, i)
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		if i >= 0 {
			entries = append(entries, entry{i, heading(messages[i]), body(messages[i]), slices.Contains(vital, i)})
		}
	}
	return entries
}

// heading holds no text of the message's own, since it is not quoted.
func heading(m model.Message) string {
	switch {
	case m.Role == model.RoleAssistant:
		return "Agent:"
	case m.Role == model.RoleTool && m.Status == model.StatusError:
		return "Tool error:"
	case m.Role == model.RoleTool:
		return "Tool result:"
	case m.Name == author:
		return "Your earlier review:"
	case m.Role == model.RoleSystem:
		return "Notice:"
	}
	return "User:"
}

func body(m model.Message) string {
	parts := []string{m.Text()}
	if m.Role == model.RoleTool {
		parts[0] = m.Name + ": " + parts[0]
	}
	for _, block := range m.Content {
		if block.Type != model.BlockText && block.Type != model.BlockThinking {
			parts = append(parts, fmt.Sprintf("(%s, not shown)", block.Type))
		}
	}
	for _, call := range m.ToolCalls {
		parts = append(parts, fmt.Sprintf("(calls %s %s%s)", call.Name, call.Args, call.MalformedArgs))
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

func render(entries []entry, vitalChars, otherChars int) string {
	var text strings.Builder
	next := 0
	for _, e := range entries {
		if e.position > next {
			fmt.Fprintf(&text, "(messages left out: %d)\n", e.position-next)
		}
		limit := otherChars
		if e.vital {
			limit = vitalChars
		}
		fmt.Fprintf(&text, "%s\n%s\n", e.heading, quote(shorten(e.text, limit)))
		next = e.position + 1
	}
	return text.String()
}

// shorten keeps both ends of a text, since a conclusion or an error often comes last.
func shorten(text string, limit int) string {
	const mark = " [… cut for review …] "
	// No character takes more than UTFMax bytes, so the middle of a long text is not read.
	if reach := limit * utf8.UTFMax; len(text) > 2*reach {
		text = text[:reach] + text[len(text)-reach:]
	}
	chars := []rune(text)
	if len(chars) <= limit {
		return text
	}
	keep := limit - utf8.RuneCountInString(mark)
	return string(chars[:keep-keep/3]) + mark + string(chars[len(chars)-keep/3:])
}

var (
	lineBreak = strings.NewReplacer("\r\n", "\n> ", "\n", "\n> ", "\r", "\n> ", "\v", "\n> ", "\f", "\n> ", "\u0085", "\n> ", "\u2028", "\n> ", "\u2029", "\n> ")
	// markup is the prompt's own tags, and the usual forms of a chat template's.
	markup = regexp.MustCompile(`<(\s*/?\s*(?i:transcript|rubric|start_of_turn|end_of_turn)|[|｜])`)
)

// quote marks every line, so that none can pass for a heading or for the fence's end.
func quote(text string) string {
	return "> " + lineBreak.Replace(markup.ReplaceAllString(text, "&lt;$1"))
}
