package filetools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/tool"
)

type editArgs struct {
	FilePath   string `json:"file_path" jsonschema:"Absolute path"`
	OldString  string `json:"old_string" jsonschema:"Exact text to find, with its indentation and without line numbers"`
	NewString  string `json:"new_string" jsonschema:"Text to put in its place"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence. Default false"`
}

func (f *files) editTool() *tool.Tool {
	return tool.New("edit_file",
		"Replace text in an existing file. old_string must occur exactly once, unless replace_all is true.",
		f.edit, f.changes(tool.AtMostOnce()), tool.Writes(func(a editArgs) string { return touched(a.FilePath) }))
}

func (f *files) edit(ctx context.Context, args editArgs) (string, error) {
	if args.OldString == "" {
		return "", errors.New("old_string is empty. To add text, call read_file, then put a nearby line in both old_string and new_string. To create a file, use write_file")
	}
	before, after := toLF(args.OldString), toLF(args.NewString)
	var count int
	err := f.backend.Edit(ctx, args.FilePath, func(data []byte) ([]byte, error) {
		text, form, err := decode(data)
		if err != nil {
			return nil, err
		}
		if !isASCII(before+after) && !utf8.ValidString(text) {
			return nil, errors.New("the file is not UTF-8, so old_string and new_string must be plain ASCII")
		}
		plain := toLF(text)
		switch count = strings.Count(plain, before); {
		case count == 0:
			return nil, fmt.Errorf("old_string was not found. %s", whyNoMatch(plain, before, after))
		case count > 1 && !args.ReplaceAll:
			return nil, fmt.Errorf("old_string occurs %d times. Add nearby lines to pick one, or set replace_all to true", count)
		}
		return form.encode(replace(text, before, after))
	})
	if err != nil {
		return "", advise(err)
	}
	result := fmt.Sprintf("Replaced %s in %s.", plural(count, "occurrence"), touched(args.FilePath))
	if before == after {
		result += " Nothing changed, because old_string and new_string are the same."
	}
	return result, nil
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// replace is strings.ReplaceAll in which "\n" also stands for "\r\n". New lines
// end like the line they are put into, and all other bytes stay.
func replace(text, before, after string) string {
	if before == after {
		return text
	}
	var out strings.Builder
	afterCRLF := strings.ReplaceAll(after, "\n", "\r\n")
	endings := lineEndings{text: text, next: -1}
	at := 0
	for kept := range strings.SplitSeq(toLF(text), before) {
		start := advance(text, at, len(kept))
		out.WriteString(text[at:start])
		if start == len(text) {
			break
		}
		if endings.isCRLF(start) {
			out.WriteString(afterCRLF)
		} else {
			out.WriteString(after)
		}
		at = advance(text, start, len(before))
	}
	return out.String()
}

// advance moves n bytes on from at, counting "\r\n" as one.
func advance(text string, at, n int) int {
	for range n {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}

// lineEndings tells how the lines of text end, for rising positions. It
// remembers its place so that many matches on one line cost one scan.
type lineEndings struct {
	text string
	next int
	crlf bool
}

func (l *lineEndings) isCRLF(at int) bool {
	if at > l.next {
		end := strings.IndexByte(l.text[at:], '\n')
		if end >= 0 {
			end += at
			l.next = end
		} else { // A last line without an ending follows the one before it.
			end = strings.LastIndexByte(l.text, '\n')
			l.next = len(l.text)
		}
		l.crlf = end > 0 && l.text[end-1] == '\r'
	}
	return l.crlf
}

var rowLabel = regexp.MustCompile(`(?m)^ *\d+(\.\d+)?  `)

// maxQuote is the most bytes of a file that an error shows.
const maxQuote = 200

// whyNoMatch names the slip that most likely kept before from matching.
func whyNoMatch(text, before, after string) string {
	fits := func(text, guess string) bool { return guess != "" && strings.Contains(text, guess) }
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	trimmed := strings.TrimSuffix(before, "\n")
	switch {
	case text == "":
		return "The file is empty. Use write_file"
	case fits(strings.ReplaceAll(text, "\r", "\n"), before):
		return "The file's lines end in a carriage return alone. Edit one line at a time"
	case trimmed != "" && strings.HasSuffix(text, trimmed):
		return "It ends with a newline, but the file does not. Leave out the final newline"
	case fits(text, rowLabel.ReplaceAllString(before, "")):
		return "Leave out the line numbers that read_file shows"
	case fits(text, strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(before)):
		return `Use real newlines and tabs, not a backslash followed by "n" or "t"`
	case fits(squeeze(text), squeeze(before)):
		const cause = "Only its spaces, tabs or line breaks differ from the file"
		// A small model that is told to read again seldom does.
		if found := withSpaces(text, strings.Index(squeeze(text), squeeze(before)), len(squeeze(before))); len(found) <= maxQuote {
			return fmt.Sprintf("%s, which has %q. Call edit_file again with that as old_string", cause, found)
		}
		return cause + ". Read the lines again and copy them exactly"
	case fits(text, strings.TrimSpace(after)):
		return "But new_string is there, so this edit may be done already. If so, do not repeat it. If not, read the file and copy the text exactly"
	}
	return "Read the file and copy the text exactly"
}

// withSpaces returns the part of text that is n bytes from offset when white space is not counted.
func withSpaces(text string, offset, n int) string {
	skip := func(s string, n int) string {
		for n > 0 && s != "" {
			r, size := utf8.DecodeRuneInString(s)
			if s = s[size:]; !unicode.IsSpace(r) {
				n -= size
			}
		}
		return s
	}
	rest := strings.TrimLeftFunc(skip(text, offset), unicode.IsSpace)
	return rest[:len(rest)-len(skip(rest, n))]
}
