package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const (
	// gutter is the width of the clock at the start of each line.
	gutter = len("00:00  ")
	// defaultWidth bounds the summaries of calls and results off a terminal.
	defaultWidth = 160
)

// screen writes lines that start with the elapsed time. Its callers pass safe text.
type screen struct {
	out   io.Writer
	start time.Time
	// columns is nil unless out is a terminal that can be redrawn.
	columns func() int
	colour  bool

	// column is where the open line ends, or zero if none is open.
	column    int
	hasStatus bool
	// err is the first failed write.
	err error
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out, start: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.colour = os.Getenv("NO_COLOR") == ""
		s.columns = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return s
}

func (s *screen) live() bool { return s.columns != nil }

func (s *screen) width() int {
	if s.live() {
		return s.columns()
	}
	return defaultWidth
}

func (s *screen) write(text string) {
	if s.hasStatus {
		text, s.hasStatus = "\r\x1b[K"+text, false
	}
	if s.err == nil && text != "" {
		_, s.err = io.WriteString(s.out, text)
	}
}

func (s *screen) paint(st style, text string) string {
	if !s.colour || st == plain {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

func (s *screen) clock() string {
	seconds := int(time.Since(s.start).Seconds())
	return s.paint(faint, fmt.Sprintf("%2d:%02d  ", seconds/60, seconds%60))
}

// endLine ends the open line, or erases the status.
func (s *screen) endLine() {
	if s.column > 0 {
		s.write("\n")
	} else {
		s.write("")
	}
	s.column = 0
}

// print writes a whole line, with no clock.
func (s *screen) print(st style, text string) {
	s.endLine()
	s.write(s.paint(st, text) + "\n")
}

// summary writes a line that is cut to fit.
func (s *screen) summary(indent int, st style, text string) {
	s.print(plain, s.clock()+strings.Repeat(" ", indent)+s.paint(st, s.fit(indent, text)))
}

func (s *screen) fit(indent int, text string) string {
	return runewidth.Truncate(text, max(s.width()-gutter-indent-1, 1), "…")
}

// status shows text, on a terminal, until the next write.
func (s *screen) status(text string) {
	s.write(s.clock() + s.paint(faint, s.fit(0, text)))
	s.hasStatus = true
}

// flow adds tokens to the open line. Further lines keep the indent, and a terminal's
// are broken between words. continued says that the text has begun on an earlier line.
func (s *screen) flow(indent int, st style, text string, continued bool) {
	// The rest of a word may come in a later token, and needs room too.
	const slack = 8
	limit := s.width() - slack
	for line := range strings.Lines(text) {
		line, ends := strings.CutSuffix(line, "\n")
		for line != "" {
			word := firstWord(line)
			line = line[len(word):]
			if s.live() && s.column > 0 && word[0] == ' ' && s.column+runewidth.StringWidth(word) > limit {
				s.endLine()
				word = word[1:]
			}
			if s.column == 0 {
				margin := strings.Repeat(" ", gutter)
				if !continued {
					margin = s.clock()
				}
				s.write(margin + strings.Repeat(" ", indent))
				s.column, continued = gutter+indent, true
			}
			s.write(s.paint(st, word))
			s.column += runewidth.StringWidth(word)
		}
		if ends {
			s.write("\n")
			s.column = 0
		}
	}
}

// firstWord returns text up to the space that starts its next word.
func firstWord(text string) string {
	if i := strings.IndexByte(text[1:], ' '); i >= 0 {
		return text[:i+1]
	}
	return text
}
