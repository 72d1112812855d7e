package structured

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
)

const (
	defaultName        = "final_answer"
	defaultDescription = "Give your final answer. This ends your work."
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func nameOr(name, suggested string) string {
	if !toolName.MatchString(suggested) {
		suggested = defaultName
	}
	return cmp.Or(name, suggested)
}

func (v variant) named(name, description string) variant {
	v.spec = model.ToolSpec{Name: name, Description: cmp.Or(description, defaultDescription), Parameters: v.schema.JSON()}
	return v
}

func single(v variant) shape { return shape{variants: []variant{v}, format: v.spec.Parameters} }

func shapeOfType(t reflect.Type, config Config) (shape, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	v, err := variantOfType(t, config.Refine)
	if err != nil {
		return shape{}, err
	}
	suggested := t.Name()
	if t.PkgPath() == "" {
		suggested = "" // "int" would be a poor name for a tool
	}
	return single(v.named(nameOr(config.Name, suggested), config.Description)), nil
}

func variantOfType(t reflect.Type, refine func(*jsonschema.Schema)) (v variant, err error) {
	args := t
	if v.boxed = !isObject(t); v.boxed {
		args = reflect.StructOf([]reflect.StructField{{Name: "Value", Type: t, Tag: `json:"` + boxKey + `"`}})
	}
	inferred, err := schema.Infer(args, func(s *jsonschema.Schema) {
		if v.boxed {
			s = s.Properties[boxKey]
		}
		if refine != nil {
			refine(s)
		}
	})
	if err != nil {
		// The library's own heading would name the box, which the caller never wrote.
		if cause := errors.Unwrap(err); cause != nil && strings.HasPrefix(err.Error(), "ForType(") {
			err = cause
		}
		return v, fmt.Errorf("%v has no usable schema: %w", t, err)
	}
	v.schema = inferred
	v.fits = func(checked json.RawMessage) error { return inferred.Decode(checked, reflect.New(args).Interface()) }
	return v, nil
}

// isObject is false for a struct with a JSON form of its own, such as time.Time.
func isObject(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t.Kind() == reflect.Struct && !pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) &&
		!pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func shapeOfUnion(t reflect.Type, config Config) (shape, error) {
	if config.Name != "" || config.Description != "" {
		return shape{}, errors.New("OneOf has no use for Name or Description: put them in each field's json and jsonschema tags")
	}
	if !isObject(t) || t.NumField() < 2 {
		return shape{}, fmt.Errorf("OneOf needs a struct with a pointer field for each of two or more variants, not %v", t)
	}
	var whole *jsonschema.Schema
	if _, err := variantOfType(t, func(s *jsonschema.Schema) {
		if whole = s; config.Refine != nil {
			config.Refine(s)
		}
	}); err != nil {
		return shape{}, err
	}

	s := shape{tagged: true}
	var choices [][]byte
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		name = cmp.Or(name, field.Name)
		refined := whole.Properties[name]
		if field.Type.Kind() != reflect.Pointer || refined == nil || s.variant(name) != nil {
			return shape{}, fmt.Errorf("field %s of %v cannot be a variant: make it an exported pointer with a JSON name of its own", field.Name, t)
		}
		v, err := variantOfType(field.Type.Elem(), func(s *jsonschema.Schema) { *s = *refined })
		if err != nil {
			return shape{}, err
		}
		s.variants = append(s.variants, v.named(name, refined.Description))
		choices = append(choices, objectSchema(name, v.valueSchema()))
	}
	s.format = objectSchema(boxKey, fmt.Appendf(nil, `{"anyOf":[%s]}`, bytes.Join(choices, []byte(","))))
	return s, nil
}

// valueSchema returns the schema without its box.
func (v variant) valueSchema() json.RawMessage {
	var box struct{ Properties map[string]json.RawMessage }
	if v.boxed && json.Unmarshal(v.schema.JSON(), &box) == nil {
		return box.Properties[boxKey]
	}
	return v.schema.JSON()
}

func shapeOfSchema(raw json.RawMessage, config Config) (_ shape, err error) {
	if config.Refine != nil {
		return shape{}, errors.New("FromSchema has no use for Refine: edit the schema itself")
	}
	raw = bytes.TrimPrefix(raw, []byte("\uFEFF")) // it may come straight from a file
	var keywords map[string]json.RawMessage
	if err := json.Unmarshal(raw, &keywords); err != nil || keywords == nil {
		return shape{}, fmt.Errorf(`the schema must be a JSON object, such as {"type":"string"}: %w`, cmp.Or(err, errors.New("it is null")))
	}
	text := func(keyword string) (value string) {
		_ = json.Unmarshal(keywords[keyword], &value) // Parse reports a wrong type
		return value
	}
	name, description := nameOr(config.Name, text("title")), cmp.Or(config.Description, text("description"))

	v := variant{boxed: text("type") != "object"}
	if v.boxed {
		raw, err = boxSchema(keywords)
	}
	if err == nil {
		v.schema, err = schema.Parse(raw)
	}
	if err != nil {
		return shape{}, fmt.Errorf("the schema is not usable: %w", err)
	}
	return single(v.named(name, description)), nil
}

// localRef matches the start of a reference in compact JSON, and whether it is to a definition.
var localRef = regexp.MustCompile(`"\$ref":"#(/\$defs/|/definitions/)?`)

// boxSchema moves a schema into a box. Its definitions stay at the root, where
// providers look for them, and its other references move with it.
func boxSchema(keywords map[string]json.RawMessage) (json.RawMessage, error) {
	root := map[string]any{"type": "object", "required": []string{boxKey}, "additionalProperties": false}
	for _, keyword := range []string{"$schema", "$id", "$defs", "definitions"} {
		if value, ok := keywords[keyword]; ok {
			root[keyword] = value
			delete(keywords, keyword)
		}
	}
	root["properties"] = map[string]any{boxKey: keywords}
	boxed, err := jsonio.Marshal(root)
	return localRef.ReplaceAllFunc(boxed, func(ref []byte) []byte {
		if bytes.HasSuffix(ref, []byte("/")) {
			return ref
		}
		return []byte(`"$ref":"#/properties/` + boxKey)
	}), err
}
