// Package jsonvalue reads and compares JSON values in one way, so that every
// saver and store agrees on what a filter matches.
//
// A value is what encoding/json decodes into an interface, except that an
// integer too large for a float64 to hold exactly stays a json.Number.
package jsonvalue

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Of returns the JSON value of v. It shares no memory with v.
func Of(v any) (any, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

// OfObject is Of for a map. The result is never nil.
func OfObject(m map[string]any) (map[string]any, error) {
	if len(m) == 0 {
		return map[string]any{}, nil
	}
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return DecodeObject(data)
}

// DecodeObject returns the value of a JSON object.
func DecodeObject(data []byte) (map[string]any, error) {
	v, err := decode(data)
	if err != nil {
		return nil, err
	}
	object, ok := v.(map[string]any)
	if !ok {
		return nil, errors.New("not a JSON object")
	}
	return object, nil
}

func decode(data []byte) (any, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return nil, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return narrow(v)
}

// narrow turns the numbers in v into float64, except for large integers.
func narrow(v any) (_ any, err error) {
	switch v := v.(type) {
	case json.Number:
		f, err := v.Float64()
		if err != nil {
			return nil, fmt.Errorf("number %.20s is out of range", v)
		}
		if math.Abs(f) < 1<<53 || strings.ContainsAny(string(v), ".eE") {
			return f, nil
		}
	case []any:
		for i := range v {
			if v[i], err = narrow(v[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key := range v {
			if v[key], err = narrow(v[key]); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}

// Equal reports whether two values are the same JSON.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case nil, bool:
		return a == b
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	order, ok := Compare(a, b)
	return ok && order == 0
}

// Contains reports whether object has every key of part, with an equal value.
func Contains(object, part map[string]any) bool {
	for key, want := range part {
		if got, ok := object[key]; !ok || !Equal(got, want) {
			return false
		}
	}
	return true
}

// Compare orders two numbers by value or two strings by their bytes. Any other
// pair has no order.
func Compare(a, b any) (order int, ok bool) {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return cmp.Compare(a, b), ok
	case float64:
		if b, ok := b.(float64); ok {
			return cmp.Compare(a, b), true
		}
	}
	x, y := exact(a), exact(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// exact returns the value of a number, and nil for anything else.
func exact(v any) *big.Rat {
	switch v := v.(type) {
	case float64:
		return new(big.Rat).SetFloat64(v)
	case json.Number:
		r, _ := new(big.Rat).SetString(string(v))
		return r
	}
	return nil
}
