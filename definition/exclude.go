package definition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"

	"github.com/deepstep-go/deepstep/internal/outline"
)

// indispensable fields say which document this is, and what it leaves out.
var indispensable = []string{digestKey, excludedKey, "name", "sealed"}

// removed holds an excluded value's place until every pointer has been followed, so
// that indexes do not shift.
type removed struct{}

// exclusion is a pointer that was followed to its end.
type exclusion struct {
	agent   object
	pointer string
	remove  func()
}

func excludeAll(root object, pointers []string) error {
	var all []exclusion
	var problems []error
	for _, text := range pointers {
		found, err := follow(root, text)
		if err != nil {
			problems = append(problems, fmt.Errorf("cannot exclude %q from the definition: %w", text, err))
		}
		all = append(all, found...)
	}
	if len(problems) > 0 || len(all) == 0 {
		return errors.Join(problems...)
	}
	for _, e := range all {
		e.remove()
		listed, _ := e.agent[excludedKey].([]string)
		e.agent[excludedKey] = slices.Compact(slices.Sorted(slices.Values(append(listed, e.pointer))))
	}
	sweep(root)
	return nil
}

func follow(root object, text string) (found []exclusion, _ error) {
	pointer, err := jsonpointer.New(text)
	if err != nil || text == "" {
		return nil, errors.New(`write a JSON pointer to a field, such as "/model/window"`)
	}
	tokens := pointer.DecodedTokens()
	agents := append([]any{root}, subAgents(root)...)
	if tokens[0] == subAgentsKey && len(tokens) > 2 {
		// The sub-agent's own definition must tell of it.
		i := indexOf(subAgents(root), tokens[1])
		if agents, tokens = nil, tokens[2:]; i >= 0 {
			agents = subAgents(root)[i : i+1]
		}
	}
	if slices.Contains(indispensable, tokens[0]) {
		return nil, errors.New("that field identifies the document; remove the pointer")
	}
	for _, agent := range agents {
		if remove := remover(agent, tokens); remove != nil {
			found = append(found, exclusion{agent.(object), outline.Join("", tokens...), remove})
		}
	}
	if len(found) == 0 {
		return nil, errors.New("there is no such field; look its name up in the document")
	}
	return found, nil
}

func indexOf(list []any, token string) int {
	if i := slices.IndexFunc(list, func(item any) bool { return outline.Label(item) == token }); i >= 0 && token != "" {
		return i
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
		return i
	}
	return -1
}

// remover returns nil if tokens lead nowhere.
func remover(value any, tokens []string) (remove func()) {
	var child any
	switch parent := value.(type) {
	case object:
		var ok bool
		if child, ok = parent[tokens[0]]; ok {
			remove = func() { delete(parent, tokens[0]) }
		}
	case []any:
		if i := indexOf(parent, tokens[0]); i >= 0 {
			child, remove = parent[i], func() { parent[i] = removed{} }
		}
	}
	if len(tokens) > 1 {
		return remover(child, tokens[1:])
	}
	return remove
}

func sweep(value any) any {
	switch parent := value.(type) {
	case object:
		for key, child := range parent {
			parent[key] = sweep(child)
		}
	case []any:
		for i, child := range parent {
			parent[i] = sweep(child)
		}
		return slices.DeleteFunc(parent, func(child any) bool { return child == removed{} })
	}
	return value
}
