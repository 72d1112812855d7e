package progress

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
)

// Change is what a call would do to a file.
type Change struct {
	Note          string
	Before, After string
	// Covers names the arguments that the diff stands in for.
	Covers []string
}

// diff returns the hunks, with no header. It is empty if nothing changes.
func (c Change) diff() string {
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", c.Before, c.After), "+++ b\n")
	return hunks
}

func (t *Text) showDiff(diff string) {
	styles := map[byte]style{'-': red, '+': green, '@': cyan, '\\': faint}
	for line := range strings.Lines(diff) {
		t.floor.print(plain, t.floor.paint(faint, bar)+t.floor.paint(styles[line[0]], safe.Text(strings.TrimSuffix(line, "\n"))))
	}
}
