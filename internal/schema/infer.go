package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// Infer returns the schema of a struct type, after each of refine has edited it.
func Infer(t reflect.Type, refine ...func(*jsonschema.Schema)) (*Schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the arguments must be a struct, not %s", t)
	}
	found := survey{seen: map[reflect.Type]bool{}, schemas: map[reflect.Type]*jsonschema.Schema{}}
	if err := found.fields(t); err != nil {
		return nil, err
	}
	inferred, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: found.schemas})
	if err != nil {
		return nil, err
	}
	if inferred.Properties == nil {
		inferred.Properties = map[string]*jsonschema.Schema{} // some providers insist on it
	}
	simplify(inferred)
	for _, edit := range refine {
		edit(inferred)
	}

	full, err := json.Marshal(inferred)
	if err != nil {
		return nil, err
	}
	s, err := Parse(full)
	if err != nil {
		return nil, err
	}
	if s.badDefault != nil {
		return nil, s.badDefault
	}
	s.shown = appendShown(nil, full)
	s.freeForm, s.plain = found.interfaces, plainFieldsOf(t)
	return s, nil
}

// A survey finds where inference and encoding/json would disagree about a type.
type survey struct {
	seen       map[reflect.Type]bool
	schemas    map[reflect.Type]*jsonschema.Schema
	interfaces bool
}

func (s *survey) visit(t reflect.Type) error {
	if s.seen[t] {
		return nil
	}
	s.seen[t] = true
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[big.Int]():
		s.schemas[t] = &jsonschema.Schema{Type: "integer"}
	case t == reflect.TypeFor[json.Number]():
		s.schemas[t] = &jsonschema.Schema{Type: "number"}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		s.schemas[t] = &jsonschema.Schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		s.schemas[t] = &jsonschema.Schema{}
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		s.schemas[t] = &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	case t.Kind() == reflect.Interface && t.NumMethod() > 0:
		return fmt.Errorf("JSON cannot be decoded into %s", t)
	case t.Kind() == reflect.Interface:
		s.interfaces = true
	case t.Kind() == reflect.Struct:
		return s.fields(t)
	case slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map}, t.Kind()):
		return s.visit(t.Elem())
	}
	return nil
}

func (s *survey) fields(t reflect.Type) error {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case field.Anonymous && (name != "" || !promotes(field)):
			return fmt.Errorf("field %s: only a struct with no JSON name can be embedded", field.Name)
		case tag == "-" || !field.IsExported() && !field.Anonymous:
			continue
		case slices.Contains(strings.Split(options, ","), "string"):
			return fmt.Errorf(`field %s: the "string" option is not supported; quoted values are accepted without it`, field.Name)
		}
		if err := s.visit(field.Type); err != nil {
			return err
		}
	}
	return nil
}

// promotes reports whether encoding/json can set an embedded field's own fields.
func promotes(field reflect.StructField) bool {
	t := field.Type
	if t.Kind() == reflect.Pointer && field.IsExported() {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct
}

// simplify removes what describes Go rather than the tool: that pointers and
// slices can be nil, and how wide an integer is.
func simplify(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.Types != nil {
		if s.Types = slices.DeleteFunc(s.Types, func(name string) bool { return name == "null" }); len(s.Types) == 1 {
			s.Type = s.Types[0]
		}
		s.Types = nil
	}
	s.Maximum = nil
	if s.Minimum != nil && *s.Minimum < 0 {
		s.Minimum = nil
	}
	simplify(s.Items)
	simplify(s.AdditionalProperties)
	for _, property := range s.Properties {
		simplify(property)
	}
}

// appendShown appends a schema as a model should see it.
func appendShown(dst []byte, schema value) []byte {
	if string(schema) == "true" {
		return append(dst, "{}"...) // the same, and Ollama refuses true
	}
	if schema.kind() != kindObject {
		return append(dst, schema...)
	}
	dst = append(dst, '{')
	for key, v := range schema.members() {
		switch name := string(key.text()); {
		case name == "additionalProperties" && v.kind() == kindBoolean:
		case name == "additionalProperties" || name == "items":
			dst = appendShown(appendKey(dst, key), v)
		case name == "properties":
			dst = append(appendKey(dst, key), '{')
			for key, property := range v.members() {
				dst = appendShown(appendKey(dst, key), property)
			}
			dst = append(dst, '}')
		case v.kind() == kindString:
			unescaped, _ := jsonio.Marshal(string(v.text())) // a string cannot fail
			dst = append(appendKey(dst, key), unescaped...)
		default:
			dst = append(appendKey(dst, key), v...)
		}
	}
	return append(dst, '}')
}
