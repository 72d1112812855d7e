package ollama

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// member is one name and value of a JSON object. Objects are lists here, not
// maps, because a model reads their members in order.
type member struct {
	name  string
	value json.RawMessage
}

var errNotObject = errors.New("not a JSON object")

func parseObject(data json.RawMessage) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid(data) {
		return nil, errNotObject
	}
	var members []member
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var next member
		next.name, _ = token.(string)
		if err := decoder.Decode(&next.value); err != nil {
			return nil, err
		}
		members = append(members, next)
	}
	return members, nil
}

func marshalObject(members iter.Seq2[string, any]) (json.RawMessage, error) {
	object := []byte{'{'}
	for name, value := range members {
		if len(object) > 1 {
			object = append(object, ',')
		}
		key, _ := jsonio.Marshal(name) // A string always encodes.
		encoded, err := jsonio.Marshal(value)
		if err != nil {
			return nil, err
		}
		object = append(append(append(object, key...), ':'), encoded...)
	}
	return append(object, '}'), nil
}
