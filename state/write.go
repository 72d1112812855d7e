package state

import (
	"encoding/json"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// Write is one update of one channel, made by the channel's Handle.
type Write channel.Write

// Channel returns the name of the channel written.
func (w Write) Channel() string {
	if def := channel.Write(w).Def(); def != nil {
		return def.Name
	}
	return ""
}

// Value returns what was written. Handle.Updates returns it with its type.
func (w Write) Value() any {
	if payload := channel.Write(w).Payload(); payload != nil {
		return reflect.ValueOf(payload).Elem().Interface()
	}
	return nil
}

// Writes is a list of writes, in the order in which they apply.
type Writes []Write

// MarshalJSON encodes the writes as an object from channel name to update. It
// gives null for no writes, and a list of such objects, one for each write, if
// a channel is written twice. An overwrite is {"__overwrite__": value}.
func (ws Writes) MarshalJSON() ([]byte, error) {
	if len(ws) == 0 {
		return []byte("null"), nil
	}
	merged := make(map[string]any, len(ws))
	each := make([]map[string]any, len(ws))
	for i, w := range ws {
		payload := channel.Write(w).Payload()
		if channel.Write(w).Overwrites() {
			payload = map[string]any{"__overwrite__": payload}
		}
		merged[w.Channel()], each[i] = payload, map[string]any{w.Channel(): payload}
	}
	if len(merged) < len(ws) {
		return json.Marshal(each)
	}
	return json.Marshal(merged)
}
