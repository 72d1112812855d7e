// Package reducers says how a channel combines its writes. Pass one to
// state.Reduce.
package reducers

import (
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/state"
)

// Func folds with reduce, which must be pure: it may run more than once for a
// write, and must not change current or update in place. An error fails the step.
//
// A checkpoint compares the new value with the old one and stores the
// difference, which takes time in proportion to the value. If V is a state.Map,
// only the keys that were set or deleted are looked at.
func Func[V, U any](reduce func(current V, update U) (V, error)) state.Reducer[V, U] {
	if reduce == nil {
		return state.Reducer[V, U]{}
	}
	return state.Reducer[V, U](channel.Func(reduce))
}

// Append adds each update's items to the end of a list.
func Append[T any]() state.Reducer[[]T, []T] {
	return state.Reducer[[]T, []T](channel.Append[T]())
}

// Number is a type that Sum can add.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum adds each update to a total.
func Sum[N Number]() state.Reducer[N, N] {
	return Func(func(total, more N) (N, error) { return total + more, nil })
}

// Merge sets each update's entries in a map.
func Merge[V any]() state.Reducer[state.Map[V], map[string]V] {
	return Func(func(current state.Map[V], update map[string]V) (state.Map[V], error) {
		for key, value := range update {
			current = current.Set(key, value)
		}
		return current, nil
	})
}

// Patch is Merge with deletion: a nil entry deletes its key.
func Patch[V any]() state.Reducer[state.Map[V], map[string]*V] {
	return Func(func(current state.Map[V], update map[string]*V) (state.Map[V], error) {
		for key, value := range update {
			if value == nil {
				current = current.Delete(key)
			} else {
				current = current.Set(key, *value)
			}
		}
		return current, nil
	})
}
