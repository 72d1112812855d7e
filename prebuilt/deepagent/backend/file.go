package backend

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/state"
)

const (
	encodingText   = "utf-8"
	encodingBase64 = "base64"
)

// File is a file in the [Files] channel.
type File struct {
	Content string `json:"content"`
	// Encoding is "utf-8" or "base64". In an update, empty means "utf-8".
	Encoding string    `json:"encoding"`
	Created  time.Time `json:"created_at,omitzero"`
	Updated  time.Time `json:"modified_at,omitzero"`
	// ConflictWith is set on the copy of a [Conflict], to the contested path.
	ConflictWith string `json:"conflict_with,omitempty"`
}

// Put returns a write to [Files] that stores each content at its path. Use it
// as a run's input or in a node. A content need not be text.
func Put(contents map[string]string) state.Write {
	update := make(Update, len(contents))
	for path, content := range contents {
		update[path] = &Change{File: newFile(content)}
	}
	return Files.Write(update)
}

// Contents returns the decoded content of every file in a result or snapshot,
// by path.
func Contents(values state.Values) (map[string]string, error) {
	files, err := Files.From(values)
	if err != nil {
		return nil, err
	}
	contents := make(map[string]string, files.Len())
	for path, file := range files.Prefix("/") {
		data, err := io.ReadAll(file.reader())
		if err != nil {
			return nil, fmt.Errorf("decode %s: %w", path, err)
		}
		contents[path] = string(data)
	}
	return contents, nil
}

func newFile(content string) File {
	if utf8.ValidString(content) {
		return File{Content: content, Encoding: encodingText}
	}
	return File{Content: base64.StdEncoding.EncodeToString([]byte(content)), Encoding: encodingBase64}
}

// normalized checks a File that may have been typed by hand, and gives equal
// bytes one spelling so that versions can be compared without decoding.
func (f File) normalized() (File, error) {
	content := f.Content
	switch f.Encoding {
	case "", encodingText:
	case encodingBase64:
		data, err := base64.StdEncoding.DecodeString(content)
		if err != nil {
			return File{}, err
		}
		content = string(data)
	default:
		return File{}, fmt.Errorf("encoding %q is neither %q nor %q", f.Encoding, encodingText, encodingBase64)
	}
	canonical := newFile(content)
	f.Content, f.Encoding = canonical.Content, canonical.Encoding
	return f, nil
}

func (f File) reader() io.Reader {
	if f.Encoding == encodingBase64 {
		return base64.NewDecoder(base64.StdEncoding, strings.NewReader(f.Content))
	}
	return strings.NewReader(f.Content)
}

func (f File) size() int64 {
	if f.Encoding == encodingBase64 {
		return int64(base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(f.Content, "="))))
	}
	return int64(len(f.Content))
}

func (f File) sameContent(other File) bool {
	return f.Encoding == other.Encoding && f.Content == other.Content
}

// hash names a version of a file by its content.
func (f File) hash() string {
	sum := sha256.Sum256([]byte(f.Encoding + ":" + f.Content))
	return hex.EncodeToString(sum[:12])
}
