// Package outline tells where two definitions differ, even if one is no longer at hand.
package outline

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
)

// Outline holds a short hash of each field of a definition, by JSON pointer.
type Outline map[string]string

// Brief is the depth of each tool, middleware, source of skills and memory file, and of
// each field of a sub-agent.
const Brief = 2

// Of returns the outline of a definition's JSON, which must be valid.
func Of(document string, depth int) Outline {
	var root map[string]any
	_ = json.Unmarshal([]byte(document), &root)
	delete(root, "digest")
	subAgents, _ := root["subagents"].([]any)
	for _, sub := range subAgents {
		if sub, ok := sub.(map[string]any); ok {
			delete(sub, "digest")
		}
	}
	o := Outline{}
	for key, value := range root {
		if key == "subagents" {
			o.add(Join("", key), value, depth)
		} else {
			o.add(Join("", key), value, depth-1)
		}
	}
	return o
}

// Label returns what an item of a list is known by, or "".
func Label(item any) string {
	fields, _ := item.(map[string]any)
	if name, ok := fields["name"].(string); ok {
		return name
	}
	path, _ := fields["path"].(string)
	return path
}

// Join extends a pointer.
func Join(pointer string, tokens ...string) string {
	for _, token := range tokens {
		pointer += "/" + jsonpointer.Escape(token)
	}
	return pointer
}

func (o Outline) add(pointer string, value any, depth int) {
	if labels, children := childrenOf(value); depth > 0 && len(labels) > 0 {
		for i, label := range labels {
			o.add(Join(pointer, label), children[i], depth-1)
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
	case map[string]any:
		for label, child := range parent {
			labels, children = append(labels, label), append(children, child)
		}
	case []any:
		seen := map[string]bool{"": true}
		for _, child := range parent {
			label := Label(child)
			if seen[label] {
				return nil, nil
			}
			seen[label], labels = true, append(labels, label)
		}
		children = parent
	}
	return labels, children
}

// Diff returns the sorted pointers of the fields that differ, to the depth of the outlines.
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
