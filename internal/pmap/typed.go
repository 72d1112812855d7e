package pmap

import "reflect"

// Of is a Map whose values all have type V. A public type embeds it, so that
// code which works by reflection can reach the entries through the functions
// below while the public type gains no exported method.
type Of[V any] struct{ untyped Map }

func (o Of[V]) entries() Map          { return o.untyped }
func (Of[V]) valueType() reflect.Type { return reflect.TypeFor[V]() }
func (o *Of[V]) replace(m Map)        { o.untyped = m }

// Typed is any type that embeds Of.
type Typed interface {
	entries() Map
	valueType() reflect.Type
}

// Settable is a pointer to a type that embeds Of.
type Settable interface{ replace(Map) }

// Wrap types m. The caller guarantees that its values are V.
func Wrap[V any](m Map) Of[V] { return Of[V]{m} }

// Entries returns the entries of a typed map.
func Entries(t Typed) Map { return t.entries() }

// Replace sets the entries of a typed map. The caller guarantees their type.
func Replace(s Settable, m Map) { s.replace(m) }

// ValueType returns V if t is a struct whose only field is an embedded Of[V].
func ValueType(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() != reflect.Struct || t.NumField() != 1 || t.Field(0).Type.PkgPath() != reflect.TypeFor[Map]().PkgPath() {
		return nil, false
	}
	typed, ok := reflect.Zero(t).Interface().(Typed)
	if !ok {
		return nil, false
	}
	return typed.valueType(), true
}
