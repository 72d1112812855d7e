package openai

import "encoding/json"

// strict says whether OpenAI can hold a reply to the schema. It refuses a request
// that asks for that with any other, and takes it as advice if not asked.
func strict(schema json.RawMessage) bool {
	var root map[string]any
	return json.Unmarshal(schema, &root) == nil && root["type"] == "object" && closed(root)
}

// closed says that every object requires all its properties and allows no others.
func closed(value any) bool {
	schema, ok := value.(map[string]any)
	if !ok || schema["type"] == nil && schema["anyOf"] == nil && schema["$ref"] == nil {
		return false
	}
	for _, keyword := range [...]string{"allOf", "oneOf", "not", "if", "patternProperties", "dependentRequired", "uniqueItems", "prefixItems"} {
		if schema[keyword] != nil {
			return false
		}
	}

	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	extra, limited := schema["additionalProperties"]
	if (limited || properties != nil || schema["type"] == "object") && (extra != false || len(required) != len(properties)) {
		return false
	}

	children, _ := schema["anyOf"].([]any)
	if items, ok := schema["items"]; ok {
		children = append(children, items)
	}
	definitions, _ := schema["$defs"].(map[string]any)
	for _, named := range [...]map[string]any{properties, definitions} {
		for _, child := range named {
			children = append(children, child)
		}
	}
	for _, child := range children {
		if !closed(child) {
			return false
		}
	}
	return true
}
