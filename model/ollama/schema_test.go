package ollama

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
)

func encodeSchema(parameters string) (api.ToolFunction, error) {
	return encodeFunction(model.ToolSpec{Name: "f", Description: "Does it.", Parameters: json.RawMessage(parameters)})
}

// assertBytes compares JSON exactly, member order included, apart from spacing.
func assertBytes(t *testing.T, want string, got any) {
	t.Helper()
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, []byte(want)))
	encoded, err := json.Marshal(got)
	require.NoError(t, err)
	assert.Equal(t, compact.String(), string(encoded))
}

func TestPropertySchemas(t *testing.T) {
	const defs = `{
		"id": {"type": "integer", "minimum": 1, "description": "An ID."},
		"a/b c": {"type": "boolean"},
		"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}}`

	for name, tt := range map[string]struct{ in, want string }{
		"constraints": {
			`{"type": "string", "title": "X", "maxLength": 9, "description": "A name.", "pattern": "^a", "default": "ab"}`,
			`{"type": "string", "description": "A name. (maxLength: 9, pattern: \"^a\", default: \"ab\")"}`,
		},
		"nullable list": {`{"type": ["null", "array"], "items": {"type": "string"}}`, `{"type": "array", "items": {"type": "string"}}`},
		"nullable":      {`{"type": ["null", "string"]}`, `{"type": "string", "description": "(may be null)"}`},
		"only null":     {`{"type": "null"}`, `{"type": "null"}`},
		"two types":     {`{"type": ["string", "integer"]}`, `{"type": ["string", "integer"]}`},
		"true":          {`true`, `{"type": ["string", "number", "boolean", "array", "object"]}`},
		"const":         {`{"const": 9007199254740993}`, `{"enum": [9007199254740993]}`},
		"ref": {
			`{"description": "The owner.", "$ref": "#/$defs/id"}`,
			`{"type": "integer", "description": "The owner. An ID. (minimum: 1)"}`,
		},
		"escaped ref": {`{"$ref": "#/$defs/a~1b%20c"}`, `{"type": "boolean"}`},
		"ref or null": {
			`{"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]}`,
			`{"type": "integer", "description": "An ID. (minimum: 1) (may be null)"}`,
		},
		"recursion": {
			`{"$ref": "#/$defs/node"}`,
			`{"type": "object", "properties": {"next": {"type": "object", "description": "(recursive: has the shape of the value that holds it)"}}}`,
		},
		"oneOf with a ref into it": {
			`{"oneOf": [{"type": "string"}, {"type": "array", "items": {"$ref": "#/properties/x/oneOf/0"}}]}`,
			`{"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}`,
		},
		"allOf": {
			`{"allOf": [
				{"properties": {"z": {"type": "string"}, "no": false}, "required": ["z"]},
				{"properties": {"a": {"type": ["null", "number"]}, "z": {"minLength": 1}}, "required": ["z"]}]}`,
			`{"type": "object", "properties": {"z": {"type": "string", "description": "(minLength: 1)"}, "a": {"type": "number"}}, "required": ["z"]}`,
		},
		"map": {
			`{"type": "object", "additionalProperties": {"$ref": "#/$defs/a~1b c"}}`,
			`{"type": "object", "description": "(additionalProperties: {\"type\":\"boolean\"})"}`,
		},
		"tuple": {
			`{"type": "array", "prefixItems": [{"type": "string"}], "items": false}`,
			`{"type": "array", "description": "(prefixItems: [{\"type\":\"string\"}])"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			function, err := encodeSchema(`{"properties": {"x": ` + tt.in + `}, "required": ["x"], "$defs": ` + defs + `}`)
			require.NoError(t, err)
			got, _ := function.Parameters.Properties.Get("x")
			assertBytes(t, tt.want, got)
		})
	}
}

func TestRootSchemas(t *testing.T) {
	const empty = `{"name": "f", "description": "Does it.", "parameters": {"type": "object", "properties": {}}}`
	for _, tt := range []struct{ in, want string }{
		{``, empty},
		{`true`, empty},
		{`{"type": ["null", "object"], "description": "Does it.", "additionalProperties": false}`, empty},
		{
			`{"minProperties": 1, "properties": {"z": {"type": "string"}, "type": {"type": "string"}, "a": {"type": "string"}}}`,
			`{"name": "f", "description": "Does it. (minProperties: 1)", "parameters": {"type": "object",
				"properties": {"z": {"type": "string"}, "type": {"type": "string"}, "a": {"type": "string"}}}}`,
		},
		{
			`{"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}`,
			`{"name": "f", "description": "Does it. (anyOf: [{\"type\":\"object\",\"required\":[\"a\"]},{\"type\":\"object\",\"required\":[\"b\"]}])",
				"parameters": {"type": "object", "properties": {}}}`,
		},
	} {
		function, err := encodeSchema(tt.in)
		require.NoError(t, err)
		assertBytes(t, tt.want, function)
	}
}

func TestBadSchemas(t *testing.T) {
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, `"%d": {"allOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]},`, i, i+1)
	}
	for problem, parameters := range map[string]string{
		"not a JSON object":             `{"type":`,
		"properties: a: not a JSON":     `{"properties": {"a": 1}}`,
		`"#/$defs/gone" is not`:         `{"$ref": "#/$defs/gone"}`,
		`"other.json#/a" is not`:        `{"$ref": "other.json#/a"}`,
		"too large once its references": `{"$ref": "#/$defs/0", "$defs": {` + doubling.String() + `"40": true}}`,
	} {
		_, err := encodeSchema(parameters)
		assert.ErrorContains(t, err, problem)
	}
}

// Whatever is accepted must also be accepted by the server, which reads it into
// the same structs.
func FuzzSchema(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#"},"b":{"type":["null","array"],"items":true},"c":{"anyOf":[{"const":1},{"type":"null"}]}}}`)
	f.Fuzz(func(t *testing.T, parameters string) {
		function, err := encodeSchema(parameters)
		if err != nil {
			return
		}
		encoded, err := json.Marshal(function)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(encoded, new(api.ToolFunction)))
	})
}
