package threads

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// Limits of an export, which Export and Import both enforce.
const (
	// maxLine has room for the largest record in base64, and for its description.
	maxLine = 1 << 30
	// maxThread is the most bytes in the records of one thread, which is held in memory.
	maxThread int64 = 4 << 30
)

// Each line ends in a field "sum", a hash of the previous line's sum and of all that
// precedes the field. A line that is altered, lost or moved thus fails where it is.
const sumField = `,"sum":"`

// chain is the sum of the latest line.
type chain string

// next moves on to the line that starts with body, and returns how that must end.
func (c *chain) next(body []byte) string {
	hash := sha256.New()
	hash.Write([]byte(*c))
	hash.Write(body)
	*c = chain(hex.EncodeToString(hash.Sum(nil)[:8]))
	return sumField + string(*c) + `"}`
}

type lineWriter struct {
	w   *bufio.Writer
	sum chain
}

// write adds a line, which must encode as an object with at least one field.
func (w *lineWriter) write(line any) error {
	object, err := jsonio.Marshal(line)
	if err != nil {
		return err
	}
	body := bytes.TrimSuffix(object, []byte("}"))
	text := append(append(body, w.sum.next(body)...), '\n')
	if len(text) > maxLine {
		return fmt.Errorf("a line would have %d bytes, over the limit of %d: back up the database instead", len(text), maxLine)
	}
	_, err = w.w.Write(text)
	return err
}

type lineReader struct {
	scanner *bufio.Scanner
	// number is that of the latest line, counting blank ones.
	number int
	text   []byte
	sum    chain
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLine)
	return &lineReader{scanner: scanner}
}

// next moves to the next line that is not blank, or fails with io.EOF.
func (r *lineReader) next() error {
	for r.scanner.Scan() {
		r.number++
		if r.text = bytes.TrimSpace(bytes.TrimPrefix(r.scanner.Bytes(), []byte("\ufeff"))); len(r.text) > 0 {
			return r.scanner.Err() // after a failed read, the line may be partial
		}
	}
	r.number++
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("it is over the limit of %d bytes: check that the file is an export", maxLine)
	case err != nil:
		return err
	}
	return io.EOF
}

// check makes sure that the line is as it was written, and in its place.
func (r *lineReader) check() error {
	at := bytes.LastIndex(r.text, []byte(sumField))
	if at < 0 || string(r.text[at:]) != r.sum.next(r.text[:at]) {
		return errors.New("it is cut short, altered or reformatted, or a line before it is missing: use an unchanged copy, or export again")
	}
	return nil
}
