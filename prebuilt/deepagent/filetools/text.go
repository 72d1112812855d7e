package filetools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// sniffSize is how much of a file must be free of NUL for it to count as text.
const sniffSize = 8000

var errBinary = errors.New("it is a binary file, or UTF-32, or UTF-16 without a byte order mark, and cannot be read as text")

// savedAs is the form in which a text file is stored.
type savedAs struct {
	mark []byte
	// encoding passes invalid bytes through if the file is not UTF-16.
	encoding encoding.Encoding
}

var marked = []savedAs{
	{[]byte("\xef\xbb\xbf"), encoding.Nop},
	{[]byte("\xff\xfe"), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{[]byte("\xfe\xff"), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func detect(head []byte) savedAs {
	for _, form := range marked {
		if bytes.HasPrefix(head, form.mark) {
			return form
		}
	}
	return savedAs{encoding: encoding.Nop}
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), sniffSize)], 0) >= 0 }

// newBuffer returns a buffer for withText. Its size is all the memory that
// reading a file takes.
func newBuffer() *bufio.Reader { return bufio.NewReaderSize(nil, 128<<10) }

// withText streams a file to use as UTF-8, less any byte order mark. It reads
// through buffer, which a search reuses for every file.
func (f *files) withText(ctx context.Context, path string, buffer *bufio.Reader, use func(*bufio.Reader) error) error {
	file, err := f.backend.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	text := buffer
	text.Reset(&stickyReader{ctx: ctx, r: file})
	head, _ := text.Peek(sniffSize) // A failure comes back on the next read.
	form := detect(head)
	_, _ = text.Discard(len(form.mark))
	if form.encoding != encoding.Nop {
		text = newBuffer()
		text.Reset(&stickyReader{ctx: ctx, r: form.encoding.NewDecoder().Reader(buffer)})
	}
	if head, _ = text.Peek(sniffSize); isBinary(head) {
		return errBinary
	}
	return use(text)
}

// stickyReader ends with its context and repeats its first error, which a
// bufio.Reader reports only once.
type stickyReader struct {
	ctx context.Context
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// decode returns the text of a whole file and how to store a new version of it.
func decode(data []byte) (string, savedAs, error) {
	form := detect(data)
	text, err := form.encoding.NewDecoder().Bytes(data[len(form.mark):])
	if err != nil {
		return "", form, err
	}
	if isBinary(text) {
		return "", form, errBinary
	}
	if again, err := form.encode(string(text)); err != nil || !bytes.Equal(again, data) {
		return "", form, errors.New("it is damaged UTF-16, and an edit would change more than was asked")
	}
	return string(text), form, nil
}

func (s savedAs) encode(text string) ([]byte, error) {
	data, err := s.encoding.NewEncoder().Bytes([]byte(text))
	return append(bytes.Clone(s.mark), data...), err
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return false
		}
	}
	return true
}
