// Package schema infers the JSON Schema of a tool's arguments, and checks what a
// model sent against it.
//
// A validator can only say no. One pass over the arguments here also repairs the
// slips that small models make, and words the remaining problems for them. That
// pass knows the common keywords. When a schema uses any other, the repaired
// arguments go through a complete validator as well.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

// The limits on one call's arguments.
const (
	MaxSize  = 16 << 20
	MaxDepth = 64
)

// Schema checks arguments. It is safe for concurrent use.
type Schema struct {
	shown    json.RawMessage
	root     *rule
	complete *jsonschema.Resolved // nil if root says everything
	// badDefault is a mistake in a schema of our own. In one from elsewhere, which
	// the caller cannot mend, the default is just not applied.
	badDefault error

	// These describe the struct that the schema was inferred from.
	plain    plainFields
	freeForm bool // it holds an interface
}

// Parse compiles the schema of an object. No schema means any object.
func Parse(raw json.RawMessage) (*Schema, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		raw = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return nil, err
	}
	doc := value(compact.Bytes())
	if doc.kind() != kindObject {
		return nil, errors.New("it must be a JSON object")
	}
	resolved, err := resolve(doc)
	if err != nil {
		return nil, err
	}
	c := compiler{doc: doc, refs: map[string]*rule{}}
	root, err := c.compile()
	if err != nil {
		return nil, err
	}
	s := &Schema{shown: json.RawMessage(doc), root: root, badDefault: c.badDefault}
	if c.partial {
		s.complete = resolved
	}
	return s, nil
}

// resolve checks that doc is a well-formed schema and prepares its validator.
func resolve(doc value) (*jsonschema.Resolved, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(doc, &parsed); err != nil {
		return nil, err
	}
	// The validator refuses drafts it does not know, though tools use little that
	// differs between them.
	if strings.Contains(parsed.Schema, "draft-0") {
		parsed.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		parsed.Schema = ""
	}
	return parsed.Resolve(nil)
}

// JSON returns the schema to show to a model. The caller must not change it.
func (s *Schema) JSON() json.RawMessage { return s.shown[:len(s.shown):len(s.shown)] }

// Check returns a repaired copy of args that fits the schema, or an error whose
// text is meant for the model.
func (s *Schema) Check(args []byte) (json.RawMessage, error) {
	if len(args) > MaxSize {
		return nil, fmt.Errorf("the arguments are larger than %d MiB", MaxSize>>20)
	}
	v := value(bytes.TrimSpace(args))
	if len(v) == 0 || string(v) == "null" {
		v = value("{}")
	}
	if !json.Valid(v) || !utf8.Valid(v) {
		return nil, Malformed(string(v))
	}
	if len(v) > 2*MaxDepth && v.depth() > MaxDepth {
		return nil, fmt.Errorf("the arguments are nested more than %d levels deep", MaxDepth)
	}

	c := newChecker(v)
	repaired := c.check(make([]byte, 0, len(v)+16), v, s.root)
	if err := c.err(); err != nil {
		return nil, err
	}
	if s.complete != nil {
		if err := validate(s.complete, repaired); err != nil {
			return nil, err
		}
	}
	return repaired, nil
}

// validate runs the complete validator.
func validate(resolved *jsonschema.Resolved, v value) error {
	err := resolved.Validate(v.decode())
	if err == nil {
		return nil
	}
	// Each level of the schema adds its location; the innermost is enough.
	for inner := errors.Unwrap(err); inner != nil && errors.Unwrap(inner) != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	text := strings.NewReplacer("validating root: ", "", "validating ", "", "/properties", "").Replace(err.Error())
	return errors.New(clip(text, 200))
}

// decode returns v as the validator wants it. It would take a json.Number for a
// string, and a float64 would round a large integer.
func (v value) decode() any {
	switch v.kind() {
	case kindObject:
		object := map[string]any{}
		for key, member := range v.members() {
			object[string(key.text())] = member.decode()
		}
		return object
	case kindArray:
		array := []any{}
		for item := range v.items() {
			array = append(array, item.decode())
		}
		return array
	case kindString:
		return string(v.text())
	case kindBoolean:
		return v[0] == 't'
	case kindNumber:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n
		}
		n, _ := strconv.ParseFloat(string(v), 64)
		return max(-math.MaxFloat64, min(n, math.MaxFloat64))
	}
	return nil
}
