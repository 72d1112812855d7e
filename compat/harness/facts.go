package main

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// These facts stand for a notice.
const (
	cut    = "(cut)"
	edited = "(edited)"
	threw  = "(threw)"
)

// facts returns what a message says, in neither side's words.
func (r reader) facts(m model.Message) (facts []string) {
	for _, block := range m.Content {
		if block.Type != model.BlockText {
			facts = append(facts, fmt.Sprintf("%s %s %s", block.Type, block.MIMEType, short(string(block.Data))))
		}
	}
	text, tool := unnamed(m.Text()), ""
	if m.Role == model.RoleTool {
		tool = m.Name
	}
	if notice := theirEdit.FindString(text); notice != "" {
		text, facts = text[len(notice):], append(facts, edited)
	}
	switch reading := readings[tool]; {
	case text == "":
		return facts
	case bytes.Contains(r.script, encode(text)):
		// The scenario's own text must arrive whole.
		return append(facts, short(text))
	case m.Status == model.StatusError:
		return append(facts, slices.DeleteFunc(r.marks(text), func(found string) bool { return !mark.MatchString(found) })...)
	case savedNotice.MatchString(text):
		return slices.Concat(facts, r.marks(text), matches(previewRow, text, "$1: $2"))
	case reading != nil:
		return append(facts, reading(r.ours, text)...)
	case parse[map[string]any]([]byte(text)) != nil:
		return append(facts, string(encode(parse[any]([]byte(text)))))
	}
	return append(facts, r.marks(text)...)
}

// readings take the facts from the successful result of a built-in tool.
var readings = map[string]func(ours bool, text string) []string{
	"ls":          paths,
	"glob":        paths,
	"grep":        hits,
	"read_file":   page,
	"edit_file":   func(_ bool, text string) []string { return matches(replaced, text, "replaced $1") },
	"execute":     execution,
	"eval":        evaluation,
	"write_todos": func(bool, string) []string { return nil },
}

var (
	savedNotice = regexp.MustCompile(`^.*saved .*/(large_tool_results|conversation_history)/\*`)
	theirEdit   = regexp.MustCompile(`^Note: a human reviewer .*(\n\nTool response:\n)?`)
	previewRow  = regexp.MustCompile(`(?m)^ *(\d+)  (.*)$`)
	replaced    = regexp.MustCompile(`(?i)replaced (\d+) `)
	ourPath     = regexp.MustCompile(`(?m)^(/.*)$`)
	theirPath   = regexp.MustCompile(`'(/[^']*)'`)
	hit         = regexp.MustCompile(`(?m)^(/.*|  \d+: .*)$`)
	ourNotes    = regexp.MustCompile(`\n\n\[[^\n]*\]$`)
	ourRow      = regexp.MustCompile(`(?m)^ *(\d+)(\.\d+)?  (.*)$`)
	ourNext     = regexp.MustCompile(`of (\d+)\. Continue with offset=([\d.]+)`)
	theirWindow = regexp.MustCompile(`(?m)^@@ lines (\d+)-\d+(?: of (\d+))?(?: \| next offset (\d+))?.* @@\n`)
	theirExit   = regexp.MustCompile(`(\n*Exit code: \d+)?\n\[Command \w+ with exit code \d+\](\n\[.*\])?$`)
	exitCode    = regexp.MustCompile(`(?i)exit code (\d+)`)
	theirPart   = regexp.MustCompile(`(?s)<(stdout|result|error)[^>]*>\n?(.*?)\n?</(stdout|result|error)>`)
)

func matches(pattern *regexp.Regexp, text, template string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, short(string(pattern.ExpandString(nil, template, text, match))))
	}
	return found
}

func paths(ours bool, text string) []string {
	if ours {
		return matches(ourPath, text, "$1")
	}
	return matches(theirPath, text, "$1")
}

func hits(ours bool, text string) []string {
	found := matches(hit, text, "$1")
	if ours && strings.Contains(ourNotes.FindString(text), "max_count") || !ours && strings.Contains(text, "stopped early") {
		found = append(found, cut)
	}
	return found
}

// page returns each line with its number, and then how the file goes on.
func page(ours bool, text string) (facts []string) {
	var lines []string
	var first int
	var total, next string
	if ours {
		for _, row := range ourRow.FindAllStringSubmatch(text, -1) {
			if lines == nil {
				first, _ = strconv.Atoi(row[1])
			}
			if number, _ := strconv.Atoi(row[1]); number == first+len(lines)-1 && row[2] != "" {
				lines[len(lines)-1] += row[3]
			} else if number == first+len(lines) {
				lines = append(lines, row[3])
			}
		}
		if found := ourNext.FindStringSubmatch(ourNotes.FindString(text)); found != nil {
			total, next = found[1], found[2]
		}
	} else if header := theirWindow.FindStringSubmatch(text); header != nil {
		_, body, _ := strings.Cut(text, header[0])
		first, _ = strconv.Atoi(header[1])
		// The notice for a blank file can come as if it were a line.
		if !strings.HasSuffix(body, "has empty contents") {
			lines, total, next = strings.Split(body, "\n"), header[2], header[3]
		}
	}
	for i, line := range lines {
		facts = append(facts, short(fmt.Sprintf("%d: %s", first+i, line)))
	}
	if next != "" {
		facts = append(facts, fmt.Sprintf("next offset %s of %s", next, total))
	}
	return facts
}

func execution(ours bool, text string) []string {
	ending, silent := theirExit, "<no output>"
	if ours {
		ending, silent = ourNotes, "No output."
	}
	notes := ending.FindString(text)
	output := strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(text, notes), silent))
	facts := matches(exitCode, notes, "exit $1")
	if slices.Contains(facts, "exit 124") {
		return facts
	}
	for line := range strings.Lines(output) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			facts = append(facts, short(line))
		}
	}
	return facts
}

// evaluation returns the lines that a program printed, and then its value.
func evaluation(ours bool, text string) (facts []string) {
	if ours {
		for line := range strings.Lines(text) {
			facts = append(facts, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "=> "))
		}
		return facts
	}
	for _, part := range theirPart.FindAllStringSubmatch(text, -1) {
		if part[1] == "error" {
			return append(facts, threw)
		}
		facts = append(facts, strings.Split(html.UnescapeString(part[2]), "\n")...)
	}
	return facts
}
