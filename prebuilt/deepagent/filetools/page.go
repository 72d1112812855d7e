package filetools

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxRow is where a long line continues on a new row, in characters.
	maxRow = 5000
	// labelRoom holds any row's label and the spaces after it.
	labelRoom = 30
)

// position is a place in a file, counted from zero.
//
// As an offset, 6.5001 means "skip 6 lines and start at character 5,001". Pages
// end at multiples of ten, so the fraction never ends in a zero that a JSON
// parser would drop.
type position struct{ line, column int }

func positionOf(offset float64) position {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(offset, 'f', -1, 64), ".")
	line, _ := strconv.Atoi(whole) // Too large a number gives the largest int.
	character, _ := strconv.Atoi(fraction)
	return position{line: line, column: max(character-1, 0)}
}

func (p position) String() string {
	if p.column == 0 {
		return strconv.Itoa(p.line)
	}
	return fmt.Sprintf("%d.%d", p.line, p.column+1)
}

// page is the part of a file that one read shows.
type page struct {
	rows    []row
	next    position // where the following page starts
	total   int      // lines in the file
	blank   bool     // the file has nothing but white space
	invalid bool     // a row holds a byte that is not UTF-8
}

type row struct {
	at          position
	label, text string
}

// readPage takes up to limit lines that fit in room characters. It reads on to
// the end, to count the lines.
func readPage(text io.Reader, from position, limit, room int) (*page, error) {
	count := &lineCounter{blank: true}
	r := bufio.NewReaderSize(io.TeeReader(text, count), 64<<10)
	p := &page{next: from}
	err := skip(r, from)
	if err == nil {
		err = p.fill(r, limit, room)
	}
	if err == nil || errors.Is(err, io.EOF) {
		_, err = io.Copy(count, text)
	}
	p.total, p.blank = count.lines(), count.blank
	return p, err
}

func skip(r *bufio.Reader, to position) error {
	for line := 0; line < to.line; {
		switch _, err := r.ReadSlice('\n'); {
		case err == nil:
			line++
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	for column := 0; column < to.column && !atLineEnd(r); column++ {
		if _, _, err := r.ReadRune(); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) fill(r *bufio.Reader, limit, room int) error {
	width := min(maxRow, (room-labelRoom)/10*10)
	first := p.next
	size, labelWidth := 0, 0
	for p.next.line-first.line < limit {
		at := p.next
		if _, err := r.Peek(1); err != nil && at != first {
			return err
		}
		text, length, err := p.readRow(r, width-at.column%width)
		if err != nil {
			return err
		}

		label := strconv.Itoa(at.line + 1)
		if at.column >= width {
			label += "." + strconv.Itoa(at.column/width)
		}
		labelWidth = max(labelWidth, len(label))
		size += len("  ") + length + len("\n")
		if size+labelWidth*(len(p.rows)+1) > room {
			if at.line > first.line {
				p.dropPartialLine()
			}
			return nil
		}
		p.rows = append(p.rows, row{at: at, label: label, text: text})

		p.next.column += length
		if atLineEnd(r) {
			p.next = position{line: at.line + 1}
			if _, err := r.ReadSlice('\n'); err != nil {
				return err
			}
		}
	}
	return nil
}

// readRow reads up to width characters, stopping before the end of the line.
func (p *page) readRow(r *bufio.Reader, width int) (text string, length int, err error) {
	var b strings.Builder
	for ; length < width && !atLineEnd(r); length++ {
		c, size, err := r.ReadRune()
		if err != nil {
			return "", 0, err
		}
		p.invalid = p.invalid || c == utf8.RuneError && size == 1
		b.WriteRune(c)
	}
	return b.String(), length, nil
}

// dropPartialLine leaves a line that did not fit to the next page.
func (p *page) dropPartialLine() {
	for p.rows[len(p.rows)-1].at.line == p.next.line {
		p.rows = p.rows[:len(p.rows)-1]
	}
	p.next.column = 0
}

func (p *page) lines() []string {
	width := 0
	for _, row := range p.rows {
		width = max(width, len(row.label))
	}
	lines := make([]string, len(p.rows))
	for i, row := range p.rows {
		lines[i] = fmt.Sprintf("%*s  %s", width, row.label, row.text)
	}
	return lines
}

func atLineEnd(r *bufio.Reader) bool {
	next, _ := r.Peek(2)
	return len(next) == 0 || next[0] == '\n' || string(next) == "\r\n"
}

// lineCounter counts the lines written to it. The last needs no newline.
type lineCounter struct {
	newlines int
	midLine  bool
	blank    bool
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.newlines += bytes.Count(p, newline)
		c.midLine = p[len(p)-1] != '\n'
		c.blank = c.blank && len(bytes.TrimSpace(p)) == 0
	}
	return len(p), nil
}

func (c *lineCounter) lines() int {
	if c.midLine {
		return c.newlines + 1
	}
	return c.newlines
}

var newline = []byte{'\n'}
