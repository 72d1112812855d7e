package backend

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// drive matches "C:\a", "C:a" and "/C:/a", once backslashes are slashes.
var drive = regexp.MustCompile(`^([A-Za-z]:|[./]*/[A-Za-z]:(/|$))`)

// Clean returns the canonical form of a path: it starts with a slash, uses no
// backslashes, and has no ".", repeated slashes or slash at the end. A ".."
// segment, a leading "~", a drive letter or a control character is an
// [ErrInvalidPath].
func Clean(name string) (string, error) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	var fault string
	switch {
	case strings.Contains(slashed, "..") && slices.Contains(strings.Split(slashed, "/"), ".."):
		fault = `".."`
	case strings.HasPrefix(slashed, "~"):
		fault = `"~"`
	case strings.Contains(slashed, ":") && drive.MatchString(slashed):
		fault = "a drive letter"
	case strings.ContainsFunc(slashed, unicode.IsControl):
		fault = "a control character"
	default:
		return path.Clean("/" + slashed), nil
	}
	return "", fmt.Errorf("%w %q: %s is not allowed; write it from the root, like /dir/file.txt", ErrInvalidPath, name, fault)
}

// at runs one operation on the clean form of name, and names that path in its
// error.
func at(ctx context.Context, op, name string, do func(name string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	name, err := Clean(name)
	if err != nil {
		return err
	}
	if err := do(name); err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func byPath(a, b Entry) int { return strings.Compare(a.Path, b.Path) }
