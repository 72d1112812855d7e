package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func marshals(t reflect.Type) bool {
	return implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
}

func marshalerPlan(t reflect.Type) (plan, error) {
	if !implements[json.Marshaler](t) {
		return plan{encodeText, decodeText}, checkText(t)
	}
	if !implements[json.Unmarshaler](t) {
		return plan{}, fmt.Errorf("%s has MarshalJSON but cannot be read back; add UnmarshalJSON", t)
	}
	return plan{encodeJSON, decodeJSON}, nil
}

func checkText(t reflect.Type) error {
	if !implements[encoding.TextUnmarshaler](t) {
		return fmt.Errorf("%s has MarshalText but cannot be read back; add UnmarshalText", t)
	}
	return nil
}

func encodeJSON(e *encoder, v reflect.Value) (err error) {
	defer blame(v, "MarshalJSON", &err)
	data, err := v.Addr().Interface().(json.Marshaler).MarshalJSON()
	if err != nil {
		return err
	}
	if !json.Valid(data) {
		return fmt.Errorf("invalid JSON %.40q", data)
	}
	return e.extension(kindJSON, data)
}

func decodeJSON(_ *decoder, t token, v reflect.Value) (err error) {
	if t.kind != kindJSON {
		return mismatch(t, v)
	}
	defer blame(v, "UnmarshalJSON", &err)
	// An unmarshaler may assume valid input, and a careless one keeps it.
	if !json.Valid(t.data) {
		return fmt.Errorf("invalid JSON %.40q", t.data)
	}
	return v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(bytes.Clone(t.data))
}

func encodeText(e *encoder, v reflect.Value) error {
	text, err := marshalText(v)
	if err != nil {
		return err
	}
	return e.EncodeString(text)
}

func decodeText(_ *decoder, t token, v reflect.Value) error {
	if t.kind != kindString {
		return mismatch(t, v)
	}
	return unmarshalText(string(t.data), v)
}

func marshalText(v reflect.Value) (_ string, err error) {
	defer blame(v, "MarshalText", &err)
	text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	return string(text), err
}

func unmarshalText(text string, v reflect.Value) (err error) {
	defer blame(v, "UnmarshalText", &err)
	return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
}

// blame, when deferred, names the method of v that failed or panicked.
func blame(v reflect.Value, method string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("%s.%s: %w", v.Type(), method, *err)
	}
}
