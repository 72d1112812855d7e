package filetools

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

// maxNeedle keeps a pattern well inside the buffer that it is searched in.
const maxNeedle = 10_000

// hit is a line that holds the needle. Its text is valid during the callback.
type hit struct {
	line int
	// text is the line, or a part of one that is longer than the buffer.
	text []byte
	// at is where in text the needle starts.
	at int
}

// scanner finds the lines that hold a needle, which has no newline. It searches
// whole buffers rather than lines, since most lines do not match.
type scanner struct {
	needle []byte
	// checkUTF8 is set if a file in another encoding could hide a match.
	checkUTF8 bool

	line     int
	reported int
	notUTF8  bool
}

// scan calls found for each matching line of text, until that returns false.
func (s *scanner) scan(text *bufio.Reader, found func(hit) bool) error {
	s.line, s.reported, s.notUTF8 = 1, 0, false
	for midLine := false; ; {
		chunk, err := text.Peek(text.Size())
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}

		done := bytes.LastIndexByte(chunk, '\n') + 1
		whole := last || done > 0
		switch {
		case !whole: // Overlap the parts of a huge line, so no match is split.
			done = len(chunk) - len(s.needle)
		case !last:
			chunk = chunk[:done]
		}
		if s.checkUTF8 && whole && !midLine && !utf8.Valid(chunk) {
			s.notUTF8 = true
		}

		rest, more := s.search(chunk, found)
		if last || !more {
			return nil
		}
		s.line += bytes.Count(rest, newline)
		midLine = !whole
		_, _ = text.Discard(done)
	}
}

// search reports the hits in chunk. It returns the lines after the last one
// uncounted, since counting is wasted at the end of a file.
func (s *scanner) search(chunk []byte, found func(hit) bool) (rest []byte, more bool) {
	for {
		at := bytes.Index(chunk, s.needle)
		if at < 0 {
			return chunk, true
		}
		start := bytes.LastIndexByte(chunk[:at], '\n') + 1
		s.line += bytes.Count(chunk[:start], newline)
		line, _, _ := bytes.Cut(chunk[start:], newline)
		chunk = chunk[start+len(line):]
		if s.line == s.reported {
			continue
		}
		s.reported = s.line
		if !found(hit{line: s.line, text: bytes.TrimSuffix(line, []byte("\r")), at: at - start}) {
			return nil, false
		}
	}
}

// excerpt returns the line, or about width bytes of it around the match.
func (h hit) excerpt(width int) string {
	start := max(0, min(h.at-width/4, len(h.text)-width))
	end := min(len(h.text), start+width)
	text := string(h.text[start:end])
	if end-start < len(h.text) {
		text = string(bytes.ToValidUTF8(h.text[start:end], nil))
	}
	if start > 0 {
		text = "…" + text
	}
	if end < len(h.text) {
		text += "…"
	}
	return text
}
