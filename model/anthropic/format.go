package anthropic

import (
	"encoding/json"
	"errors"
	"maps"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
)

// formatOf has the SDK rewrite a schema into the subset that the API enforces. What
// falls outside it, such as a minimum, moves to the description.
func formatOf(schema json.RawMessage) (format sdk.JSONOutputFormatParam, _ error) {
	if len(schema) == 0 {
		return format, nil
	}
	var root map[string]any
	if json.Unmarshal(schema, &root) != nil {
		return format, errors.New("Request.Format is not a JSON object")
	}
	splitTypeLists(root)
	if format.Schema, _ = sdk.BetaJSONSchemaOutputFormat(root).Schema.(map[string]any); len(format.Schema) == 0 {
		return format, errors.New("Request.Format is not a schema that the API can enforce; give it a type")
	}
	return format, nil
}

// splitTypeLists turns ["null", "array"], as inferred for a Go slice or pointer,
// into anyOf. The SDK cannot read a list of types.
func splitTypeLists(value any) {
	switch value := value.(type) {
	case []any:
		for _, child := range value {
			splitTypeLists(child)
		}
	case map[string]any:
		for keyword, child := range value {
			switch keyword {
			case "properties", "$defs":
				named, _ := child.(map[string]any)
				for _, schema := range named {
					splitTypeLists(schema)
				}
			case "items", "additionalProperties", "anyOf", "oneOf", "allOf":
				splitTypeLists(child)
			}
		}
		if types, ok := value["type"].([]any); ok {
			split(value, types)
		}
	}
}

func split(schema map[string]any, types []any) {
	choices := make([]any, len(types))
	for i, kind := range types {
		choice := map[string]any{}
		if kind != "null" {
			choice = maps.Clone(schema)
			delete(choice, "$defs")
		}
		choice["type"], choices[i] = kind, choice
	}
	maps.DeleteFunc(schema, func(keyword string, _ any) bool { return keyword != "$defs" })
	schema["anyOf"] = choices
}
