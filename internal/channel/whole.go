package channel

import (
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/internal/pmap"
)

// whole is the Kind of a channel whose cell is simply a *V.
type whole[V, U any] struct {
	// reduce is nil when an update replaces the value.
	reduce func(V, U) (V, error)
	zero   *V
	// slices holds the field path of each slice in a V; it is empty for V itself.
	slices [][]int
	// entryType is set when V is a state.Map.
	entryType reflect.Type
}

// Last returns the reducer that keeps the latest update.
func Last[V any]() Reducer[V, V] { return Func[V, V](nil) }

// Func returns the reducer that folds with reduce.
func Func[V, U any](reduce func(V, U) (V, error)) Reducer[V, U] {
	valueType := reflect.TypeFor[V]()
	entryType, _ := pmap.ValueType(valueType)
	return Reducer[V, U]{kind: &whole[V, U]{
		reduce:    reduce,
		zero:      new(V),
		slices:    slicesIn(valueType, nil),
		entryType: entryType,
	}}
}

func (k *whole[V, U]) Fold(cell, update any) (any, error) {
	if k.reduce == nil {
		return k.Replace(cell, update)
	}
	next, err := k.reduce(*k.Value(cell).(*V), *update.(*U))
	if err != nil {
		return nil, err
	}
	return k.Replace(cell, &next)
}

func (k *whole[V, U]) Replace(_, value any) (any, error) {
	if k.slices == nil {
		return value, nil
	}
	// Without spare capacity, a reader's append copies.
	clipped := *value.(*V)
	for _, path := range k.slices {
		slice := reflect.ValueOf(&clipped).Elem()
		for _, field := range path {
			slice = slice.Field(field)
		}
		if slice.CanSet() {
			slice.SetCap(slice.Len())
		}
	}
	return &clipped, nil
}

func slicesIn(t reflect.Type, path []int) (paths [][]int) {
	if t.Kind() == reflect.Slice {
		return [][]int{path}
	}
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		paths = append(paths, slicesIn(t.Field(i).Type, append(slices.Clip(path), i))...)
	}
	return paths
}

func (k *whole[V, U]) Value(cell any) any {
	if cell == nil {
		return k.zero
	}
	return cell
}

func (k *whole[V, U]) Diff(from, to any, r Recorder) {
	if k.entryType == nil {
		r.Set(to)
		return
	}
	entries := pmap.Entries(to.(pmap.Typed))
	keys, ok := entries.ChangedSince(pmap.Entries(from.(pmap.Typed)))
	if !ok {
		r.Set(to)
		return
	}
	for _, key := range keys {
		value, ok := entries.Get(key)
		if !ok {
			r.Delete(key)
			continue
		}
		pointer := reflect.New(k.entryType)
		if value != nil {
			pointer.Elem().Set(reflect.ValueOf(value))
		}
		r.Put(key, pointer.Interface())
	}
}
