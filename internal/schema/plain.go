package schema

import (
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// plainFields maps JSON names to the indexes of a struct's string, int and bool
// fields. Most calls set no others, and setting these directly instead of
// through encoding/json halves the cost of a call.
type plainFields map[string]int

var plainName = regexp.MustCompile(`^\w+$`)

// plainFieldsOf keeps to the fields about which encoding/json has no choice: at
// the top level, of a predeclared type, and alone in being tagged with a name.
func plainFieldsOf(t reflect.Type) plainFields {
	if pointer := reflect.PointerTo(t); pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	fields, taken := plainFields{}, map[string]bool{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if taken[name] {
			delete(fields, name)
		} else if field.IsExported() && field.Type.PkgPath() == "" && plainName.MatchString(name) {
			fields[name] = field.Index[0]
		}
		taken[name] = true
	}
	return fields
}

// assign stores object in target, or gives up and leaves it to encoding/json.
func (fields plainFields) assign(target reflect.Value, object value) bool {
	for key, v := range object.members() {
		i, ok := fields[string(key.text())]
		if !ok {
			return false
		}
		switch field := target.Field(i); {
		case field.Kind() == reflect.String && v.kind() == kindString:
			field.SetString(string(v.text()))
		case field.Kind() == reflect.Bool && v.kind() == kindBoolean:
			field.SetBool(v[0] == 't')
		case field.CanInt() && v.kind() == kindNumber:
			n, err := strconv.ParseInt(string(v), 10, field.Type().Bits())
			if err != nil {
				return false
			}
			field.SetInt(n)
		default:
			return false
		}
	}
	return fields != nil
}
