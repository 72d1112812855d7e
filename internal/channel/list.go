package channel

import (
	"reflect"
	"slices"
	"sync"
)

// list is the cell of a list channel. Successive cells share one array.
type list[T any] struct {
	items []T
	// view is items without spare capacity, so that a reader's append copies.
	view  []T
	array *array
	// resets counts the times that the whole list was replaced.
	resets int
}

// array is what the cells that share items have in common.
type array struct {
	mu sync.Mutex
	// length is that of the longest cell. Only it may use the spare capacity.
	length int
	// positions indexes a keyed list by id. A cell ignores positions past its end.
	positions map[string]int
}

// claim reserves room for more items after a cell of the given length. The
// caller holds the lock.
func (a *array) claim(length, more int) bool {
	if a.length != length {
		return false
	}
	a.length += more
	return true
}

func newList[T any](items []T, shared *array, resets int) list[T] {
	return list[T]{items: items, view: slices.Clip(items), array: shared, resets: resets}
}

// extend is append that doubles a full array. Go grows a long one by a quarter, which
// copies each item five times over.
func extend[T any](items, more []T) []T {
	if cap(items)-len(items) < len(more) {
		items = slices.Grow(items, len(items)+len(more))
	}
	return append(items, more...)
}

func pointers[T any](items []T) []any {
	each := make([]any, len(items))
	for i := range items {
		each[i] = &items[i]
	}
	return each
}

// appendKind is the Kind of a list that only grows.
type appendKind[T any] struct{ empty list[T] }

// Append returns the reducer that adds items to the end of a list.
func Append[T any]() Reducer[[]T, []T] { return Reducer[[]T, []T]{kind: &appendKind[T]{}} }

func (k *appendKind[T]) cell(cell any) *list[T] {
	if cell == nil {
		return &k.empty
	}
	return cell.(*list[T])
}

func (k *appendKind[T]) Fold(cell, update any) (any, error) {
	current, more := k.cell(cell), *update.(*[]T)
	if len(more) == 0 {
		return cell, nil
	}
	if shared := current.array; shared != nil {
		shared.mu.Lock()
		claimed := shared.claim(len(current.items), len(more))
		shared.mu.Unlock()
		if claimed {
			return new(newList(extend(current.items, more), shared, current.resets)), nil
		}
	}
	items := append(current.view, more...) //nolint:gocritic // view has no spare capacity, so this copies
	return new(newList(items, &array{length: len(items)}, current.resets)), nil
}

func (k *appendKind[T]) Replace(cell, value any) (any, error) {
	return new(newList(*value.(*[]T), nil, k.cell(cell).resets+1)), nil
}

func (k *appendKind[T]) Value(cell any) any { return &k.cell(cell).view }

func (k *appendKind[T]) Diff(from, to any, r Recorder) {
	before, after := k.cell(from), k.cell(to)
	// Bytes are stored as one string of them, not as a list.
	if before.resets != after.resets || reflect.TypeFor[T]().Kind() == reflect.Uint8 {
		r.Set(&after.view)
		return
	}
	r.Splice(len(before.items), 0, pointers(after.items[len(before.items):]))
}
