package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"math/big"
	"strconv"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// A value is valid JSON with no space around it. Reading it in place keeps
// numbers and strings exactly as they were sent, and builds no tree.
type value []byte

// A kind is a set of JSON Schema's types.
type kind uint8

const (
	kindString kind = 1 << iota
	kindInteger
	kindNumber
	kindBoolean
	kindArray
	kindObject
	kindNull
	kindAny = kindNull<<1 - 1
)

// kindNames is indexed by the position of a kind's bit.
var kindNames = []string{"string", "integer", "number", "boolean", "array", "object", "null"}

func (k kind) has(other kind) bool { return k&other != 0 }

// kind says kindNumber for every number, whole or not.
func (v value) kind() kind {
	switch v[0] {
	case '"':
		return kindString
	case '{':
		return kindObject
	case '[':
		return kindArray
	case 't', 'f':
		return kindBoolean
	case 'n':
		return kindNull
	}
	return kindNumber
}

// text returns the contents of a string. They may share v's memory.
func (v value) text() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	var text string
	_ = json.Unmarshal(v, &text) // v is valid
	return []byte(text)
}

// members yields the keys and values of an object.
func (v value) members() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		for key, rest := cut(v[1:]); key != nil; key, rest = cut(rest) {
			var member value
			if member, rest = cut(rest); !yield(key, member) {
				return
			}
		}
	}
}

// items yields the elements of an array.
func (v value) items() iter.Seq[value] {
	return func(yield func(value) bool) {
		for item, rest := cut(v[1:]); item != nil; item, rest = cut(rest) {
			if !yield(item) {
				return
			}
		}
	}
}

// child returns the member or element that name picks, or nil.
func (v value) child(name string) (found value) {
	switch v.kind() {
	case kindObject:
		for key, member := range v.members() {
			if string(key.text()) == name {
				found = member
			}
		}
	case kindArray:
		i := 0
		for item := range v.items() {
			if strconv.Itoa(i) == name {
				return item
			}
			i++
		}
	}
	return found
}

// cut splits the next value from the inside of an array or object. It returns
// nil at the closing bracket.
func cut(data []byte) (next value, rest []byte) {
	for data[0] <= ' ' || data[0] == ',' || data[0] == ':' {
		data = data[1:]
	}
	end := 0
	switch data[0] {
	case '}', ']':
		return nil, nil
	case '"':
		end = stringLen(data)
	case '{', '[':
		end, _ = measure(data)
	default:
		for data[end] > ' ' && data[end] != ',' && data[end] != '}' && data[end] != ']' {
			end++
		}
	}
	return data[:end], data[end:]
}

// stringLen returns the length of the string that data starts with.
func stringLen(data []byte) int {
	for i := 1; ; i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
}

// measure returns the length and nesting depth of the array or object that data
// starts with.
func measure(data []byte) (length, depth int) {
	for i, open := 0, 0; ; i++ {
		switch data[i] {
		case '"':
			i += stringLen(data[i:]) - 1
		case '{', '[':
			open++
			depth = max(depth, open)
		case '}', ']':
			if open--; open == 0 {
				return i + 1, depth
			}
		}
	}
}

// depth returns how many arrays and objects enclose v's innermost value.
func (v value) depth() int {
	if !v.kind().has(kindArray | kindObject) {
		return 0
	}
	_, depth := measure(v)
	return depth
}

// plainInteger reports whether a number has neither fraction nor exponent.
func (v value) plainInteger() bool { return !bytes.ContainsAny(v, ".eE") }

// integer returns a number as plain digits, or nil if it is not whole.
func (v value) integer() value {
	if v.plainInteger() && string(v) != "-0" {
		return v
	}
	// Writing out 1e999999 would take a megabyte.
	const maxDigits = 400
	if e := bytes.IndexAny(v, "eE"); e >= 0 {
		if exp, err := strconv.Atoi(string(v[e+1:])); err != nil || exp > maxDigits || exp < -maxDigits {
			return nil
		}
	}
	if len(v) > maxDigits {
		return nil
	}
	if n, ok := new(big.Rat).SetString(string(v)); ok && n.IsInt() {
		return n.Num().Append(nil, 10)
	}
	return nil
}

// compare orders two numbers: exactly if both are integers, and otherwise as the
// float64 values that a function would get.
func compare(a, b value) int {
	if !a.plainInteger() || !b.plainInteger() || string(a) == "-0" || string(b) == "-0" {
		x, _ := strconv.ParseFloat(string(a), 64) // out of range is ±Inf, which orders well
		y, _ := strconv.ParseFloat(string(b), 64)
		return cmp.Compare(x, y)
	}
	magnitude := cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
	switch {
	case a[0] == '-' && b[0] == '-':
		return -magnitude
	case a[0] == '-':
		return -1
	case b[0] == '-':
		return 1
	}
	return magnitude
}

// equal reports whether a scalar equals another value.
func (v value) equal(other value) bool {
	switch {
	case v.kind() != other.kind():
		return false
	case v.kind() == kindString:
		return bytes.Equal(v.text(), other.text())
	case v.kind() == kindNumber:
		return compare(v, other) == 0
	}
	return bytes.Equal(v, other)
}

func appendKey(dst []byte, key value) []byte {
	return append(append(jsonio.Separate(dst), key...), ':')
}
