package ollama

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
)

// anyType spells out a schema that allows everything. Without a type, the parsers
// for XML-style calls take every value for a string.
var anyType = api.PropertyType{"string", "number", "boolean", "array", "object"}

// encodeTools rewrites each tool's JSON Schema in the few keywords that Ollama
// keeps: references are inlined, and other constraints move into descriptions.
// The same specs always give the same bytes, so the server's prompt cache hits.
func encodeTools(specs []model.ToolSpec) (api.Tools, error) {
	var tools api.Tools
	for _, spec := range specs {
		function, err := encodeFunction(spec)
		if err != nil {
			return nil, fmt.Errorf("the schema of tool %q: %w", spec.Name, err)
		}
		tools = append(tools, api.Tool{Type: "function", Function: function})
	}
	return tools, nil
}

func encodeFunction(spec model.ToolSpec) (api.ToolFunction, error) {
	var root schema
	root.describe(spec.Description)
	if len(spec.Parameters) > 0 {
		r := reader{document: spec.Parameters, open: []string{"#"}}
		if err := r.read(&root, spec.Parameters); err != nil {
			return api.ToolFunction{}, err
		}
	}
	if len(root.anyOf) > 0 { // Ollama has no place for it at the root.
		root.note("anyOf", encodeEach(root.anyOf))
	}
	return api.ToolFunction{
		Name:        spec.Name,
		Description: root.description(),
		Parameters:  api.ToolFunctionParameters{Type: "object", Required: root.required, Properties: root.encodeProperties()},
	}, nil
}

// schema is a JSON Schema with its references and allOf merged in.
type schema struct {
	types      []string // never "null"
	nullable   bool
	never      bool // the schema false
	enum       []json.RawMessage
	anyOf      []*schema
	items      *schema
	names      []string // of properties, in order
	properties map[string]*schema
	required   []string
	sentences  []string
	notes      []string // the constraints that Ollama would drop
}

func (s *schema) describe(text string) {
	if text != "" && !slices.Contains(s.sentences, text) {
		s.sentences = append(s.sentences, text)
	}
}

func (s *schema) note(keyword string, value any) {
	text, _ := jsonio.Marshal(value) // Every value here was parsed from JSON.
	s.notes = append(s.notes, keyword+": "+string(text))
}

func (s *schema) description() string {
	text := strings.Join(s.sentences, " ")
	if len(s.notes) == 0 {
		return text
	}
	return strings.TrimSpace(text + " (" + strings.Join(s.notes, ", ") + ")")
}

// property returns the named property, adding it if it is new.
func (s *schema) property(name string) *schema {
	if s.properties == nil {
		s.properties = map[string]*schema{}
	}
	if s.properties[name] == nil {
		s.names = append(s.names, name)
		s.properties[name] = new(schema)
	}
	return s.properties[name]
}

// encode mentions null only where nothing else says the same: an optional value
// can be left out, and a list can be empty.
func (s *schema) encode(optional bool) api.ToolProperty {
	encoded := api.ToolProperty{Type: s.types, Description: s.description(), Required: s.required, AnyOf: encodeEach(s.anyOf)}
	for _, value := range s.enum {
		encoded.Enum = append(encoded.Enum, value)
	}
	if s.items != nil && !s.items.never {
		encoded.Items = s.items.encode(false)
	}
	if len(s.names) > 0 {
		encoded.Properties = s.encodeProperties()
	}

	switch {
	case len(s.types) > 0 || len(s.anyOf) > 0 || len(s.enum) > 0:
		if s.nullable && !optional && !slices.Contains(s.types, "array") {
			encoded.Description = strings.TrimSpace(encoded.Description + " (may be null)")
		}
	case len(s.names) > 0 || len(s.required) > 0:
		encoded.Type = api.PropertyType{"object"}
	case s.nullable:
		encoded.Type = api.PropertyType{"null"}
	default:
		encoded.Type = anyType
	}
	return encoded
}

func (s *schema) encodeProperties() *api.ToolPropertiesMap {
	properties := api.NewToolPropertiesMap()
	for _, name := range s.names {
		if property := s.properties[name]; !property.never {
			properties.Set(name, property.encode(!slices.Contains(s.required, name)))
		}
	}
	return properties
}

func encodeEach(schemas []*schema) []api.ToolProperty {
	var encoded []api.ToolProperty
	for _, s := range schemas {
		encoded = append(encoded, s.encode(false))
	}
	return encoded
}
