package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/excerpt"
)

// maxProblems is how many problems a model is told at once.
const maxProblems = 4

type problem struct {
	path string // such as ".todos[2].status"; it grows as the checker returns
	text string
}

func (c *checker) note(path, text string) { c.problems = append(c.problems, problem{path, text}) }

func (c *checker) must(demand string) { c.note("", "must "+demand) }

func (c *checker) refuse(v value, wanted string) {
	c.must("be " + wanted + ", not " + quote(v))
}

// locate puts step before the path of each problem but the first known.
func (c *checker) locate(known int, step string) {
	for i := known; i < len(c.problems); i++ {
		c.problems[i].path = step + c.problems[i].path
	}
}

func (c *checker) err() error {
	if c.budget < 0 {
		return errors.New("the arguments are too complex to check")
	}
	if len(c.problems) == 0 {
		return nil
	}
	var texts []string
	for _, p := range c.problems[:min(len(c.problems), maxProblems)] {
		subject := "the arguments"
		if p.path != "" {
			subject = `"` + clip(strings.TrimPrefix(p.path, "."), 80) + `"`
		}
		texts = append(texts, subject+" "+p.text)
	}
	if len(c.problems) > maxProblems {
		texts = append(texts, "and more")
	}
	return errors.New(strings.Join(texts, "; "))
}

// Malformed says what is wrong with text that is not a JSON object.
func Malformed(text string) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return fmt.Errorf("the arguments are not valid JSON (%w)", syntax)
	}
	if !utf8.ValidString(text) {
		return errors.New("the arguments are not valid UTF-8")
	}
	return errors.New("the arguments must be one JSON object")
}

// describe says what r accepts, to follow "must be".
func (r *rule) describe() string {
	if len(r.enum) == 1 {
		return string(r.enum[0])
	}
	if r.enum != nil {
		return "one of " + r.joinEnum(", ")
	}
	if r.kinds == 0 {
		return "left out"
	}
	return r.kinds.join([]string{"a string", "an integer", "a number", "true or false", "an array", "an object", "null"}, " or ")
}

func describeChoices(choices []*rule) string {
	var texts []string
	for _, choice := range choices {
		if text := choice.describe(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return clip(strings.Join(texts, " or "), 200)
}

// Outline sketches the arguments in far fewer tokens than the schema takes:
// {"path": string, "limit"?: integer}.
func (s *Schema) Outline() string { return clip(s.root.outline(4), 500) }

func (r *rule) outline(levels int) string {
	var parts []string
	switch {
	case r == nil:
		return "any"
	case r.enum != nil:
		return r.joinEnum("|")
	case levels == 0:
	case r.kinds == kindAny && r.all != nil:
		return r.all[0].outline(levels)
	case r.kinds == kindAny && r.choices != nil:
		for _, choice := range r.choices[0] {
			parts = append(parts, choice.outline(levels))
		}
		return strings.Join(parts, "|")
	case r.kinds == kindArray:
		return "[" + r.items.outline(levels-1) + "]"
	case r.kinds == kindObject && (r.closed || r.properties != nil):
		for _, p := range r.properties {
			mark := "?: "
			if p.required {
				mark = ": "
			}
			parts = append(parts, string(p.key)+mark+p.rule.outline(levels-1))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if r.kinds == kindAny {
		return "any"
	}
	return r.kinds.join(kindNames, "|")
}

func (r *rule) joinEnum(separator string) string {
	texts := make([]string, len(r.enum))
	for i, v := range r.enum {
		texts[i] = string(v)
	}
	return clip(strings.Join(texts, separator), 200)
}

// join lists the kinds in k, given a name for each bit.
func (k kind) join(names []string, separator string) string {
	if k.has(kindNumber) {
		k &^= kindInteger
	}
	var present []string
	for i, name := range names {
		if k.has(1 << i) {
			present = append(present, name)
		}
	}
	return strings.Join(present, separator)
}

// quote returns enough of v for the model to know it again.
func quote(v value) string {
	const limit = 40
	return clip(string(v[:min(len(v), limit+1)]), limit)
}

func clip(text string, limit int) string { return excerpt.Bytes(text, limit, "...") }
