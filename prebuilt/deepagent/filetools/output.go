package filetools

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/excerpt"
)

// noteRoom is the part of the output cap that is kept for notes.
const noteRoom = 300

// listing collects the lines of a result until they reach the cap.
type listing struct {
	lines []string
	notes []string
	limit int
	used  int
	full  bool
}

func (f *files) newListing() *listing { return &listing{limit: f.maxOutput} }

// add reports whether there was room for line. The first is cut to fit.
func (l *listing) add(line string) bool {
	line = strings.ToValidUTF8(line, string(utf8.RuneError))
	room := l.limit - noteRoom - l.used
	size := utf8.RuneCountInString(line) + 1
	if l.full = l.full || size > room; l.full {
		if len(l.lines) == 0 {
			l.lines = append(l.lines, clip(line, room))
		}
		return false
	}
	l.lines = append(l.lines, line)
	l.used += size
	return true
}

func (l *listing) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func (l *listing) String() string { return clip(withNotes(l.lines, l.notes), l.limit) }

// withNotes sets notes in brackets below lines, so they cannot pass for content.
func withNotes(lines, notes []string) string {
	text := strings.Join(lines, "\n")
	if len(notes) > 0 {
		text += "\n\n[" + strings.Join(notes, " ") + "]"
	}
	return text
}

func clip(text string, limit int) string { return excerpt.Chars(text, limit, "…") }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
