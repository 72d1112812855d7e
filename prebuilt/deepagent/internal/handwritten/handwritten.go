// Package handwritten reads the files that people type for an agent, and makes
// their text fit for a prompt.
package handwritten

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a file of at most so many MiB as UTF-8, with no byte order mark and
// with "\n" between lines.
func Read(ctx context.Context, b backend.Backend, path string, mebibytes int64) (string, error) {
	file, err := b.Open(ctx, path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, mebibytes<<20+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > mebibytes<<20 {
		return "", fmt.Errorf("it is larger than %d MiB: move the details to other files", mebibytes)
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", errors.New("it is not text: save it as UTF-8")
	}
	return lineEnds.Replace(strings.ToValidUTF8(text, "\ufffd")), nil
}

// Damage returns a warning if text has lost characters to another encoding, or "".
func Damage(text string) string {
	before, _, found := strings.Cut(text, "\ufffd")
	if !found {
		return ""
	}
	return fmt.Sprintf("line %d has a character that is not UTF-8: save the file as UTF-8", strings.Count(before, "\n")+1)
}

// Reason returns the text of err without the path, which a report gives apart.
func Reason(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

var fence = regexp.MustCompile(`(?i)<([\s/]*(?:agent_memory|skills?)\b)`)

// Defuse keeps text from opening or closing the fences around skills and memory.
// Any other markup stays as it is.
func Defuse(text string) string { return fence.ReplaceAllString(text, "&lt;$1") }
