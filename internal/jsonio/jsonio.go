// Package jsonio has the ways of reading and writing JSON for which encoding/json has
// no single function.
package jsonio

import (
	"bytes"
	"encoding/json"
)

// Marshal is json.Marshal without HTML escapes, which cost a model tokens and make code
// hard to read.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil // without the newline
}

// DecodeStrict decodes the first value in data, and refuses a field that target lacks.
func DecodeStrict(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

// DecodeExact decodes the first value in data, and keeps a number in an interface as a
// json.Number.
func DecodeExact(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// Separate appends a comma unless dst has just opened an array or object.
func Separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last != '{' && last != '[' {
		return append(dst, ',')
	}
	return dst
}
