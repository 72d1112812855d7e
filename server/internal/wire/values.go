// Package wire gives messages, values and snapshots the JSON shapes that LangGraph's
// clients use.
package wire

import (
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/state"
)

// Values returns the channels that a client may see, by name and unconverted.
func Values(values state.Values) map[string]any {
	visible := map[string]any{}
	for name, value := range values.All() {
		visible[name] = value
	}
	for def := range channel.Values(values).All {
		if def.NoOutput {
			delete(visible, def.Name)
		}
	}
	return visible
}

// Object returns Values, ready to encode.
func Object(values state.Values) map[string]any {
	object := Values(values)
	for name, value := range object {
		object[name] = langchain.Value(value)
	}
	return object
}

// Writes returns what to encode for a task's writes: nil, an object, or a list of
// objects if a channel is written twice. Lists of messages are joined instead, since
// that means the same and clients look for them in one place.
func Writes(writes state.Writes) any {
	if len(writes) == 0 {
		return nil
	}
	merged, each, clash := map[string]any{}, make([]map[string]any, len(writes)), false
	for i, w := range writes {
		value := langchain.Value(w.Value())
		if channel.Write(w).Overwrites() {
			value = Overwrite(value)
		}
		each[i] = map[string]any{w.Channel(): value}
		earlier, repeated := merged[w.Channel()]
		before, wasList := earlier.([]langchain.Message)
		if more, isList := value.([]langchain.Message); wasList && isList {
			value = append(before, more...) //nolint:gocritic // it replaces before
		} else {
			clash = clash || repeated
		}
		merged[w.Channel()] = value
	}
	if clash {
		return each
	}
	return merged
}

// Overwrite returns the update that sets a channel whatever its reducer.
func Overwrite(value any) any { return map[string]any{"__overwrite__": value} }
