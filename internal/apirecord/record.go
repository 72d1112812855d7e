// Package apirecord holds the product to the records in api/. A record is a sorted list of
// promises, one to a line, so worded that a compatible change only adds lines.
package apirecord

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// mode says what may be done to a record that differs from the product.
type mode string

const (
	check mode = ""
	add   mode = "add"
	force mode = "force"
)

var asked = flag.String("record", "", "add: write additions to the API record; force: drop and change lines too")

// Check fails the test unless the record at path holds exactly these lines. The test
// flag -record, which `make api` gives, updates the record instead.
func Check(t *testing.T, path string, lines []string) {
	t.Helper()
	if err := reconcile(path, lines, mode(*asked)); err != nil {
		t.Error(err)
	}
}

func reconcile(path string, lines []string, allowed mode) error {
	if !slices.Contains([]mode{check, add, force}, allowed) {
		return fmt.Errorf("-record is %q: write add or force", allowed)
	}
	text, err := os.ReadFile(path)
	if err != nil && (allowed != force || !errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("cannot read the record (%w): restore it from git", err)
	}
	recorded := sorted(strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }))
	lines = sorted(lines)
	lost, added := missing(recorded, lines), missing(lines, recorded)
	switch {
	case len(lost) > 0 && allowed != force:
		return fmt.Errorf("incompatible change to %s:\n%s%sRestore what is marked -. An interface that users implement cannot gain a method: add another interface.\n"+
			"To break the promise on purpose, run `make api FORCE=1`", path, marked("- ", lost), marked("+ ", added))
	case len(added) > 0 && allowed == check:
		return fmt.Errorf("additions that %s lacks:\n%sTo promise them for good, run `make api`", path, marked("+ ", added))
	case len(lost)+len(added) > 0:
		return os.WriteFile(path, []byte(marked("", lines)), 0o644)
	}
	return nil
}

func sorted(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

// missing returns the lines that the sorted list others lacks.
func missing(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

func marked(mark string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(mark + line + "\n")
	}
	return text.String()
}
