package definition

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Diff returns the sorted JSON pointers of the fields that differ. An item of a list is
// addressed by its name or path, as in New. A list is named itself if only its order
// differs.
func Diff(a, b *Document) []string { return a.outline(math.MaxInt).Diff(b.outline(math.MaxInt)) }

// Outline holds a short hash of each field of a document, by pointer. It tells where
// another document differs when this one is no longer at hand.
type Outline map[string]string

// Outline returns the document's outline. It goes down to each tool, middleware, source
// of skills and memory file, and to each field of a sub-agent.
func (d *Document) Outline() Outline { return d.outline(2) }

func (d *Document) outline(depth int) Outline {
	root, o := d.tree(), Outline{}
	delete(root, digestKey)
	for _, sub := range subAgents(root) {
		if sub, ok := sub.(object); ok {
			delete(sub, digestKey)
		}
	}
	for key, value := range root {
		if key == subAgentsKey {
			o.add(join("", key), value, depth)
		} else {
			o.add(join("", key), value, depth-1)
		}
	}
	return o
}

func (o Outline) add(pointer string, value any, depth int) {
	if labels, children := childrenOf(value); depth > 0 && len(labels) > 0 {
		for i, label := range labels {
			o.add(join(pointer, label), children[i], depth-1)
		}
		if _, ordered := value.([]any); !ordered {
			return
		}
		value = labels
	}
	data, _ := json.Marshal(value) // it was decoded from JSON
	sum := sha256.Sum256(data)
	o[pointer] = base64.RawURLEncoding.EncodeToString(sum[:6])
}

// childrenOf splits an object, or a list whose items have distinct labels.
func childrenOf(value any) (labels []string, children []any) {
	switch parent := value.(type) {
	case object:
		for label, child := range parent {
			labels, children = append(labels, label), append(children, child)
		}
	case []any:
		seen := map[string]bool{"": true}
		for _, child := range parent {
			label := labelOf(child)
			if seen[label] {
				return nil, nil
			}
			seen[label], labels = true, append(labels, label)
		}
		children = parent
	}
	return labels, children
}

// Diff is the function Diff, to the depth of the outlines.
func (o Outline) Diff(other Outline) []string {
	before, after := o.withParents(), other.withParents()
	differs := map[string]bool{}
	note := func(fields Outline, opposite map[string]bool) {
		for pointer := range fields {
			if o[pointer] == other[pointer] {
				continue
			}
			// What is new or gone is named once, not field by field.
			for parentOf(pointer) != "" && !opposite[parentOf(pointer)] {
				pointer = parentOf(pointer)
			}
			differs[pointer] = true
		}
	}
	note(o, after)
	note(other, before)
	pointers := slices.Sorted(maps.Keys(differs))
	for _, pointer := range pointers {
		if before[pointer] != after[pointer] {
			delete(differs, parentOf(pointer)) // the item explains the change in its list
		}
	}
	return slices.DeleteFunc(pointers, func(pointer string) bool { return !differs[pointer] })
}

func (o Outline) withParents() map[string]bool {
	all := map[string]bool{}
	for pointer := range o {
		for ; pointer != "" && !all[pointer]; pointer = parentOf(pointer) {
			all[pointer] = true
		}
	}
	return all
}

func parentOf(pointer string) string { return pointer[:max(strings.LastIndexByte(pointer, '/'), 0)] }

// Change reports that a thread goes on under another definition than it last ran under.
type Change struct {
	// Type is "definition_change".
	Type string `json:"type"`
	// From and To are digests.
	From string `json:"from"`
	To   string `json:"to"`
	// Fields is the difference of their outlines.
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
