// Package textcall finds the tool calls that a model has written as text.
//
// Running a call that was only quoted is worse than missing one, so calls count only
// if they end the reply: in call tags, or bare or fenced with nothing before them.
package textcall

import (
	"regexp"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Found is the end of a reply that has the form of calls.
type Found struct {
	// Start is where it begins in the reply's text.
	Start int
	// Calls have no ids. They are nil if the model's attempt cannot be read.
	Calls []model.ToolCall
	// Tagged means that it is in call tags, so it cannot be meant as an answer.
	Tagged bool
	// Name is the tool that an unreadable attempt without tags seems to call.
	Name string
}

var (
	fence = regexp.MustCompile("^```(?i:json5?|xml|tool_calls?|tool_code)?[ \t]*\r?\n")
	// callStart is how a call in JSON begins, whatever becomes of it.
	callStart = regexp.MustCompile(`^\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:`)
)

// Find looks for calls in a reply's text. It takes time in proportion to the text.
func Find(text string) (_ Found, ok bool) {
	start := len(text) - len(AfterThinking(text))
	body := strings.TrimSpace(text[start:])
	if strings.HasPrefix(body, "```") && strings.HasSuffix(body, "```") {
		if open := fence.FindString(body); open != "" {
			body = strings.TrimSpace(body[len(open) : len(body)-len("```")])
		}
		if firstOpener(body) == 0 {
			return tagged(body, start)
		}
	}
	if at := firstOpener(body); at != 0 && body != "" && (body[0] == '{' || body[0] == '[') {
		r := reader{rest: body}
		if calls, ok := r.calls(); ok && r.rest == "" {
			return Found{Start: start, Calls: calls}, true
		}
		if _, isData := (&reader{rest: body}).literal(nil); isData {
			return Found{}, false
		}
		if match := callStart.FindStringSubmatch(body); match != nil {
			return Found{Start: start, Name: match[1]}, true
		}
	}
	at := firstOpener(text[start:])
	if at < 0 || !leadsToCall(text[start:start+at]) {
		return Found{}, false
	}
	return tagged(text[start+at:], start+at)
}

func tagged(text string, start int) (Found, bool) {
	r := reader{rest: text}
	calls, ok := r.calls()
	if !ok {
		// Words after a tag, as in "<tool_call> opens a call", are about the tag.
		return Found{Start: start, Tagged: true}, !prose.MatchString(r.rest)
	}
	return Found{Start: start, Calls: calls, Tagged: true}, r.rest == ""
}

// AfterThinking skips reasoning that the server has left in the text. A call in there
// was only considered.
func AfterThinking(text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		return text
	}
	_, rest, _ := strings.Cut(text, "</think>")
	return rest
}

func firstOpener(text string) int {
	for i := range len(text) {
		if c := text[i]; c == '<' || c == '[' || c == 'f' && strings.HasPrefix(text[i:], "functools") {
			for _, opener := range openers {
				if strings.HasPrefix(text[i:], opener) {
					return i
				}
			}
		}
	}
	return -1
}

var (
	prose     = regexp.MustCompile(`^\pL+ \pL`)
	announces = regexp.MustCompile(`(?i)\b(let me|let['’]s|I['’]ll|I will|I need to|I['’]m going to|I am going to)\b`)
	exhibits  = regexp.MustCompile(`(?i)\b(example|e\.g\.|for instance|such as|looks? like|like (this|so)|would|syntax|quote|show you)`)
)

// leadsToCall reports whether a tag after this text starts a call, not a quotation.
func leadsToCall(lead string) bool {
	lines := strings.Split(lead, "\n")
	sameLine := lines[len(lines)-1]
	trimmed := strings.TrimSpace(lead)
	lastLine := trimmed[strings.LastIndexByte(trimmed, '\n')+1:]
	switch {
	case trimmed == "":
		return true
	case strings.Count(lead, "```")%2 == 1, strings.Count(lead, "~~~")%2 == 1, strings.Count(sameLine, "`")%2 == 1:
		return false
	case strings.HasPrefix(sameLine, "    "), strings.HasPrefix(sameLine, "\t"), strings.HasPrefix(sameLine, ">"), exhibits.MatchString(lastLine):
		return false
	case strings.HasSuffix(trimmed, ":"), strings.HasSuffix(trimmed, "："):
		return announces.MatchString(lastLine)
	}
	return strings.TrimSpace(sameLine) == "" || strings.TrimRight(trimmed, ".!。") != trimmed
}
