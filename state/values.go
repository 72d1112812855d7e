package state

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// Values is the content of a graph's channels at one moment. Later steps never
// change it. Read a channel from it with Handle.From.
type Values channel.Values

// All yields each channel's name and value, in the order declared. It leaves out
// untracked channels, and channels without a reducer that hold nothing.
func (v Values) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for def, cell := range channel.Values(v).All {
			if def.Lifetime == channel.Untracked || (cell == nil && !def.Reduces) {
				continue
			}
			value := reflect.ValueOf(def.Kind.Value(cell)).Elem()
			if cell == nil && value.Kind() == reflect.Slice {
				value = reflect.MakeSlice(value.Type(), 0, 0)
			}
			if !yield(def.Name, value.Interface()) {
				return
			}
		}
	}
}

// MarshalJSON encodes what All yields as an object.
func (v Values) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(v.All())) }

// Ref is the address of a saved state.
type Ref struct {
	Thread string `json:"thread_id"`
	// Namespace is empty for the root graph.
	Namespace string `json:"checkpoint_ns"`
	// Checkpoint is an opaque id. Empty means the newest in the namespace.
	Checkpoint string `json:"checkpoint_id,omitempty"`
}
