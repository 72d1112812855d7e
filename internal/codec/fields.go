package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/vmihailenco/msgpack/v5"
)

// field is a stored field of a struct, which may be promoted from an embedded one.
type field struct {
	name   string // in JSON
	key    []byte // name, encoded
	path   string // in Go, such as ".Base.ID"
	index  []int
	plan   *plan
	omit   bool // leave a zero value out
	quoted bool
}

// fields lists the stored fields of t under the names that encoding/json gives
// them. The types that t is embedded in are outer.
func (c compiler) fields(t reflect.Type, outer []reflect.Type) ([]field, error) {
	if slices.Contains(outer, t) {
		return nil, errors.New("a struct that embeds itself hides its own fields; name the field with a json tag")
	}
	var all []field
	for i := range t.NumField() {
		declared := t.Field(i)
		found, err := c.expand(declared, append(outer, t))
		if err != nil {
			return nil, at("."+declared.Name, err)
		}
		for _, f := range found {
			f.path = "." + declared.Name + f.path
			f.index = append([]int{i}, f.index...)
			all = append(all, f)
		}
	}
	return all, nil
}

// expand returns what one declared field stores: nothing, itself, or the fields
// that it promotes.
func (c compiler) expand(declared reflect.StructField, outer []reflect.Type) ([]field, error) {
	if ignored(declared) {
		return nil, nil
	}
	name, rest, _ := strings.Cut(declared.Tag.Get("json"), ",")
	if strings.ContainsFunc(name, invalidInName) {
		name = ""
	}

	target := indirect(declared.Type)
	promotes := declared.Anonymous && name == "" && target.Kind() == reflect.Struct
	switch {
	case promotes && (declared.IsExported() || target == declared.Type):
		return c.fields(target, outer)
	case promotes:
		return nil, errors.New("an embedded pointer to an unexported struct cannot be restored; embed it by value, or export its type")
	case !declared.IsExported():
		return nil, errors.New("unexported field would be lost; export it, tag it `json:\"-\"`, or give its struct MarshalJSON and UnmarshalJSON")
	case name == "":
		name = declared.Name
	}

	p, err := c.plan(declared.Type)
	options := strings.Split(rest, ",")
	return []field{{
		name:   name,
		key:    encodedName(name),
		plan:   p,
		omit:   slices.Contains(options, "omitzero") || slices.Contains(options, "omitempty") && canBeEmpty(declared.Type),
		quoted: slices.Contains(options, "string") && canBeQuoted(target),
	}}, err
}

// ignored reports whether f is left out on purpose, or has nothing to lose.
func ignored(f reflect.StructField) bool {
	return f.Tag.Get("json") == "-" || f.Name == "_" || !f.IsExported() && f.Type.Size() == 0
}

// indirect returns T for both T and *T.
func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return t.Elem()
	}
	return t
}

// indexByName refuses two fields of one name. Encoding/json would keep one at
// most, and silently drop the other's data.
func indexByName(fields []field) (map[string]int, error) {
	index := make(map[string]int, len(fields))
	for i, f := range fields {
		if other, taken := index[f.name]; taken {
			return nil, at(f.path, fmt.Errorf("shares the name %q with %s, so one would be lost; rename one with a json tag, or tag it `json:\"-\"`",
				f.name, fields[other].path[1:]))
		}
		index[f.name] = i
	}
	return index, nil
}

// embeddedPointers returns the indexes of the pointers that lead to fields.
func embeddedPointers(t reflect.Type, fields []field) (indexes [][]int) {
	for _, f := range fields {
		for n := 1; n < len(f.index); n++ {
			index := f.index[:n]
			listed := slices.ContainsFunc(indexes, func(other []int) bool { return slices.Equal(index, other) })
			if !listed && t.FieldByIndex(index).Type.Kind() == reflect.Pointer {
				indexes = append(indexes, index)
			}
		}
	}
	return indexes
}

func encodedName(name string) []byte {
	var out sink
	_ = msgpack.NewEncoder(&out).EncodeString(name) // A sink never fails.
	return out
}

func invalidInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
}

// canBeEmpty reports whether omitempty leaves out the zero value of t.
func canBeEmpty(t reflect.Type) bool {
	return t.Kind() != reflect.Struct && (t.Kind() != reflect.Array || t.Len() == 0)
}

// canBeQuoted reports whether the string option applies to t.
func canBeQuoted(t reflect.Type) bool {
	k := t.Kind()
	return (k == reflect.Bool || k == reflect.String || isInt(k) || isUint(k) || isFloat(k)) && !marshals(t)
}
