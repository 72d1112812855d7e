// Package safe makes text from models, tools and stored threads fit for a terminal.
//
// Characters that could move the cursor, restyle the screen or reorder a line become
// visible escapes. Nothing is removed, so a reviewer sees that they were there.
package safe

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// Text escapes every control character but newline and tab. It works one character
// at a time, so a sequence that is split across tokens is caught too.
func Text(text string) string {
	return escape(text, func(r rune) string {
		if r < 0x80 {
			return fmt.Sprintf(`\x%02x`, r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// Line is Text on one line, with each run of white space as one space.
func Line(text string) string { return Text(strings.Join(strings.Fields(text), " ")) }

// WriteJSON writes value as one line of JSON. It decodes to the same value as usual,
// but uses escapes for the characters that encoding/json would let through.
func WriteJSON(w io.Writer, value any) error {
	line, err := jsonio.Marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, escape(string(line)+"\n", func(r rune) string {
		if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, r)
	}))
	return err
}

// tags are invisible to people, but a model reads them as letters.
var tags = &unicode.RangeTable{R32: []unicode.Range32{{Lo: 0xe0000, Hi: 0xe007f, Stride: 1}}}

func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text { // an invalid byte comes as U+FFFD
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, tags) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
