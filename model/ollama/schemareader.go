package ollama

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxSchemas bounds the schemas in one tool, since inlining can multiply them.
// No window would hold this many.
const maxSchemas = 10_000

// reader reads the schemas of one JSON Schema document.
type reader struct {
	document json.RawMessage
	open     []string // the references being inlined, outermost first
	count    int
}

// read merges the schema in data into s.
func (r *reader) read(s *schema, data json.RawMessage) error {
	if r.count++; r.count > maxSchemas {
		return errors.New("too large once its references are inlined")
	}
	switch string(bytes.TrimSpace(data)) {
	case "true":
		return nil
	case "false":
		s.never = true
		return nil
	}
	keywords, err := parseObject(data)
	if err != nil {
		return err
	}
	for _, keyword := range keywords {
		if err := r.readKeyword(s, keyword.name, keyword.value); err != nil {
			return fmt.Errorf("%s: %w", keyword.name, err)
		}
	}
	return nil
}

func (r *reader) readKeyword(s *schema, keyword string, value json.RawMessage) error {
	switch keyword {
	case "$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "title":
		return nil // They say nothing about the value.
	case "$ref":
		return r.readRef(s, value)
	case "type":
		return s.readTypes(value)
	case "description":
		var text string
		err := json.Unmarshal(value, &text)
		s.describe(text)
		return err
	case "enum":
		return json.Unmarshal(value, &s.enum)
	case "const":
		s.enum = []json.RawMessage{value}
		return nil
	case "required":
		return s.readRequired(value)
	case "properties":
		return r.readProperties(s, value)
	case "additionalProperties":
		return r.readValues(s, value)
	case "items", "prefixItems":
		return r.readItems(s, value)
	case "allOf":
		return forEach(value, func(part json.RawMessage) error { return r.read(s, part) })
	case "anyOf", "oneOf":
		return r.readAlternatives(s, value)
	default:
		s.note(keyword, value)
		return nil
	}
}

func (s *schema) readTypes(value json.RawMessage) error {
	types := make([]string, 1)
	if json.Unmarshal(value, &types[0]) != nil {
		if err := json.Unmarshal(value, &types); err != nil {
			return err
		}
	}
	// Templates print a list of types badly, and most lists only add null.
	s.nullable = s.nullable || slices.Contains(types, "null")
	s.types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	return nil
}

func (s *schema) readRequired(value json.RawMessage) error {
	var names []string
	err := json.Unmarshal(value, &names)
	for _, name := range names {
		if !slices.Contains(s.required, name) {
			s.required = append(s.required, name)
		}
	}
	return err
}

func (r *reader) readProperties(s *schema, value json.RawMessage) error {
	properties, err := parseObject(value)
	for _, property := range properties {
		if err := r.read(s.property(property.name), property.value); err != nil {
			return fmt.Errorf("%s: %w", property.name, err)
		}
	}
	return err
}

// readValues notes what a map holds. It skips true and false, which nearly every
// object has and no model needs.
func (r *reader) readValues(s *schema, value json.RawMessage) error {
	if value[0] != '{' {
		return nil
	}
	var values schema
	err := r.read(&values, value)
	s.note("additionalProperties", values.encode(false))
	return err
}

func (r *reader) readItems(s *schema, value json.RawMessage) error {
	if value[0] != '[' {
		s.items = cmp.Or(s.items, new(schema))
		return r.read(s.items, value)
	}
	var tuple []*schema
	err := forEach(value, func(item json.RawMessage) error {
		tuple = append(tuple, new(schema))
		return r.read(tuple[len(tuple)-1], item)
	})
	s.note("prefixItems", encodeEach(tuple))
	return err
}

// readAlternatives reads "this or null" as plain "this".
func (r *reader) readAlternatives(s *schema, value json.RawMessage) error {
	var alternatives []json.RawMessage
	if err := json.Unmarshal(value, &alternatives); err != nil {
		return err
	}
	alternatives = slices.DeleteFunc(alternatives, func(alternative json.RawMessage) bool {
		null := string(child(alternative, "type")) == `"null"`
		s.nullable = s.nullable || null
		return null
	})
	if len(alternatives) == 1 {
		return r.read(s, alternatives[0])
	}
	for _, alternative := range alternatives {
		s.anyOf = append(s.anyOf, new(schema))
		if err := r.read(s.anyOf[len(s.anyOf)-1], alternative); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readRef(s *schema, value json.RawMessage) error {
	var ref string
	if err := json.Unmarshal(value, &ref); err != nil {
		return err
	}
	target := r.resolve(ref)
	if target == nil {
		return fmt.Errorf("%q is not a JSON pointer into this schema", ref)
	}
	if slices.Contains(r.open, ref) {
		s.notes = append(s.notes, "recursive: has the shape of the value that holds it")
		if types := child(target, "type"); types != nil {
			return s.readTypes(types)
		}
		return nil
	}
	r.open = append(r.open, ref)
	err := r.read(s, target)
	r.open = r.open[:len(r.open)-1]
	return err
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a reference such as "#/$defs/Item". It returns nil if that
// leads nowhere, or out of the document.
func (r *reader) resolve(ref string) json.RawMessage {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	target := r.document
	for _, step := range steps[1:] {
		target = child(target, pointerEscapes.Replace(step))
	}
	return target
}

// child returns a member of an object or an element of an array, or else nil.
func child(parent json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(parent, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	i, err := strconv.Atoi(key)
	if err != nil || json.Unmarshal(parent, &array) != nil || i < 0 || i >= len(array) {
		return nil
	}
	return array[i]
}

func forEach(array json.RawMessage, visit func(json.RawMessage) error) error {
	var elements []json.RawMessage
	if err := json.Unmarshal(array, &elements); err != nil {
		return err
	}
	for _, element := range elements {
		if err := visit(element); err != nil {
			return err
		}
	}
	return nil
}
