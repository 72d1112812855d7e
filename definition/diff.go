package definition

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/deepstep-go/deepstep/internal/outline"
)

// Diff returns the sorted JSON pointers of the fields that differ. An item of a list is
// addressed by its name or path, as in New. A list is named itself if only its order
// differs.
func Diff(a, b *Document) []string {
	return outline.Of(a.String(), math.MaxInt).Diff(outline.Of(b.String(), math.MaxInt))
}

// Change reports that a thread goes on under another definition than it last ran under.
type Change struct {
	// Type is "definition_change".
	Type string `json:"type"`
	// From and To are digests.
	From string `json:"from"`
	To   string `json:"to"`
	// Fields is as from Diff, but goes no deeper than a tool, a middleware, a source of
	// skills, a memory file or a sub-agent's field.
	Fields []string `json:"fields"`
}

// String returns the change as a line for a log.
func (c Change) String() string {
	const shown = 12
	fields := strings.Join(c.Fields[:min(len(c.Fields), shown)], ", ")
	if more := len(c.Fields) - shown; more > 0 {
		fields += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("the agent's definition has changed from %.19s to %.19s, in %s", cmp.Or(c.From, "none"), cmp.Or(c.To, "none"), fields)
}
