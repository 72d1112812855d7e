package spill

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
)

const (
	savedIn = "Too long to show, so saved in "
	// leastPreview is about the size of a notice alone, in tokens.
	leastPreview = 50

	endLines = 5
	maxLine  = 1000
	// leastLine is the shortest start of a line that is worth showing.
	leastLine = 16
	// perRow covers a row's number, its ellipsis and its line break.
	perRow = 12

	maxPage = 4000
)

// Preview returns the path of text with its first and last lines, in at most room
// tokens and a sixteenth of the window.
func (f Files) Preview(path, text string, room int) string {
	body := strings.TrimSuffix(text, "\n")
	total := strings.Count(body, "\n") + 1
	var b strings.Builder
	fmt.Fprintf(&b, "%s%s (lines: %d, characters: %d). Use grep, or read_file with offset and limit.",
		savedIn, path, total, utf8.RuneCountInString(text))

	shown := min(total, 2*endLines)
	width := min(maxLine, (min(room, f.Window/16)*tokens.CharsPerToken-b.Len())/shown-perRow)
	if width < leastLine {
		return b.String()
	}
	number := 0
	for line := range strings.SplitSeq(body, "\n") {
		if number++; number == endLines+1 && total > shown {
			b.WriteString("\n...")
		}
		if number > endLines && number <= total-endLines {
			continue
		}
		line = strings.TrimSuffix(line, "\r")
		start := compact.Head(line, width)
		fmt.Fprintf(&b, "\n%*d  %s", len(strconv.Itoa(total)), number, strings.ToValidUTF8(start, "\ufffd"))
		if len(start) < len(line) {
			b.WriteString("…")
		}
	}
	return b.String()
}

// rowLabel matches the start of a row of read_file: a line's number, and a second one
// on a row that continues the line.
var rowLabel = regexp.MustCompile(`^ *(\d+)(\.\d+)?  `)

// shortPage cuts a result of read_file to room tokens, and says how to read on. It
// reports false for text that is not such a page.
func shortPage(page string, args json.RawMessage, room int) (string, bool) {
	const note = "%s\n\n[Cut to save room. Continue with offset=%s]"
	first := rowLabel.FindStringSubmatch(page)
	if first == nil {
		return "", false
	}
	chars := max(min(maxPage, room*tokens.CharsPerToken-len(note)-perRow), 2*leastLine+perRow)
	fits := len(compact.Head(page, chars))
	if fits == len(page) {
		return page, true
	}
	for end := fits + 1; ; {
		if end = strings.LastIndexByte(page[:end], '\n'); end < 0 {
			break
		}
		if next := rowLabel.FindStringSubmatch(page[end+1:]); next != nil && next[2] == "" {
			return fmt.Sprintf(note, page[:end], linesBefore(next[1])), true
		}
	}

	// Not one line fits. An offset's fraction is the character to start at, and
	// cannot end in a zero.
	row, _, _ := strings.Cut(page[len(first[0]):], "\n")
	from := startColumn(args)
	shown := min(utf8.RuneCountInString(row), chars-len(first[0]))
	if (from+shown+1)%10 == 0 {
		shown--
	}
	return fmt.Sprintf(note, first[0]+compact.Head(row, shown), fmt.Sprintf("%s.%d", linesBefore(first[1]), from+shown+1)), true
}

func linesBefore(label string) string {
	n, _ := strconv.Atoi(label)
	return strconv.Itoa(n - 1)
}

// startColumn returns how many characters of its first line a read skipped.
func startColumn(args json.RawMessage) int {
	var read struct{ Offset json.Number }
	_ = json.Unmarshal(args, &read) // The tool took these, so at worst there is no offset.
	_, fraction, _ := strings.Cut(read.Offset.String(), ".")
	character, _ := strconv.Atoi(strings.TrimRight(fraction, "0"))
	return max(character-1, 0)
}
