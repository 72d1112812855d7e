package shell

import (
	"bytes"
	"fmt"
	"strings"
)

// capture keeps the first and at least the last limit bytes of a stream. A
// build states its task at the start and its failure at the end.
type capture struct {
	limit      int
	head, tail []byte
	size       int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	c.head = append(c.head, p[:min(len(p), c.limit-len(c.head))]...)
	if c.tail = append(c.tail, p...); len(c.tail)/2 > c.limit {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.limit:]...)
	}
	return len(p), nil
}

// text returns the stream in at most room bytes, which is within the limit.
func (c *capture) text(room int) string {
	if c.size <= int64(room) {
		return string(c.head)
	}
	const gap = "\n[... %d bytes omitted ...]\n"
	half := max(0, room-len(fmt.Sprintf(gap, c.size))) / 2
	return fmt.Sprintf("%s"+gap+"%s", c.head[:half], c.size-int64(2*half), c.tail[len(c.tail)-half:])
}

// combine joins the streams in at most limit bytes. Each is sure of half of
// them, so that a flood of output cannot push out the errors.
func combine(stdout, stderr *capture, limit int) (output string, truncated bool) {
	if stderr.size > 0 && stdout.size > 0 && !bytes.HasSuffix(stdout.tail, []byte("\n")) {
		_, _ = stdout.Write([]byte("\n"))
	}
	errs := stderr.text(limit - int(min(stdout.size, int64(limit/2))))
	output = stdout.text(limit-len(errs)) + errs
	return strings.ToValidUTF8(output, "?"), stdout.size+stderr.size > int64(limit)
}

// labeller starts each line with the name of standard error.
type labeller struct {
	to      *capture
	midLine bool
}

func (l *labeller) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if !l.midLine {
			_, _ = l.to.Write([]byte("[stderr] "))
		}
		_, _ = l.to.Write(line)
		l.midLine = line[len(line)-1] != '\n'
	}
	return len(p), nil
}
