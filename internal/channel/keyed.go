package channel

import (
	"fmt"
	"slices"
)

// Action is what an item of an update asks of a keyed list.
type Action uint8

// The actions.
const (
	Upsert    Action = iota // append the item, or replace the one with its id
	Remove                  // remove the item with its id
	RemoveAll               // remove everything so far
)

// keyedList is the cell of a list whose items have unique ids.
type keyedList[T any] struct {
	list[T]
	// stamps says when each item was stored, so that Diff need not compare them.
	// Items stored later have a stamp of clock or more.
	stamps []uint64
	clock  uint64
	// edits counts the updates that replaced or removed items.
	edits int
}

type keyedKind[T any] struct {
	read  func(*T) (id string, action Action)
	setID func(*T, string)
	empty keyedList[T]
}

// Keyed returns the reducer of a list whose items have ids. Its Kind is an Identifier.
func Keyed[T any](read func(*T) (string, Action), setID func(*T, string)) Reducer[[]T, []T] {
	return Reducer[[]T, []T]{kind: &keyedKind[T]{read: read, setID: setID}}
}

func (k *keyedKind[T]) cell(cell any) *keyedList[T] {
	if cell == nil {
		return &k.empty
	}
	return cell.(*keyedList[T])
}

func (k *keyedKind[T]) Fold(cell, update any) (any, error) {
	current, more := k.cell(cell), *update.(*[]T)
	if len(more) == 0 {
		return cell, nil
	}
	if !k.claimAppend(current, more) {
		return k.rewrite(current, more)
	}
	next := &keyedList[T]{
		list:   newList(extend(current.items, more), current.array, current.resets),
		stamps: current.stamps,
		clock:  current.clock,
		edits:  current.edits,
	}
	for range more {
		next.stamps = append(next.stamps, next.clock)
		next.clock++
	}
	return next, nil
}

// claimAppend indexes more and reserves its room, if it only adds new items and
// the array's spare capacity is free.
func (k *keyedKind[T]) claimAppend(current *keyedList[T], more []T) bool {
	shared := current.array
	if shared == nil {
		return false
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	// The claim is not given back on failure: the caller moves to a new array.
	if !shared.claim(len(current.items), len(more)) {
		return false
	}
	for i := range more {
		id, action := k.read(&more[i])
		if _, known := shared.positions[id]; known || action != Upsert {
			return false
		}
		shared.positions[id] = len(current.items) + i
	}
	return true
}

// rewrite applies any update to a copy of the list.
func (k *keyedKind[T]) rewrite(current *keyedList[T], update []T) (any, error) {
	next := &keyedList[T]{stamps: slices.Clone(current.stamps), clock: current.clock, edits: current.edits + 1}
	items := append(make([]T, 0, len(current.items)+len(update)), current.items...)
	resets, positions := current.resets, k.index(items, cap(items))
	// A removed item keeps its place until the end, in case it is added again.
	removed := map[int]bool{}
	for i := range update {
		id, action := k.read(&update[i])
		at, known := positions[id]
		switch {
		case action == RemoveAll:
			items, next.stamps, resets = items[:0], next.stamps[:0], resets+1
			clear(positions)
			clear(removed)
		case action == Remove && !known:
			return nil, fmt.Errorf("cannot remove %q: the list holds no item with that id", id)
		case action == Remove:
			removed[at] = true
		case known:
			items[at], next.stamps[at] = update[i], next.clock
			delete(removed, at)
		default:
			positions[id] = len(items)
			items, next.stamps = append(items, update[i]), append(next.stamps, next.clock)
		}
		next.clock++
	}
	if len(removed) > 0 {
		items, next.stamps = without(items, removed), without(next.stamps, removed)
		positions = k.index(items, len(items))
	}
	next.list = newList(items, &array{length: len(items), positions: positions}, resets)
	return next, nil
}

func (k *keyedKind[T]) index(items []T, room int) map[string]int {
	positions := make(map[string]int, room)
	for i := range items {
		id, _ := k.read(&items[i])
		positions[id] = i
	}
	return positions
}

func without[T any](items []T, removed map[int]bool) []T {
	kept := items[:0]
	for i := range items {
		if !removed[i] {
			kept = append(kept, items[i])
		}
	}
	return kept
}

func (k *keyedKind[T]) Replace(cell, value any) (any, error) {
	emptied := &keyedList[T]{list: list[T]{resets: k.cell(cell).resets + 1}}
	return k.rewrite(emptied, *value.(*[]T))
}

func (k *keyedKind[T]) Value(cell any) any { return &k.cell(cell).view }

func (k *keyedKind[T]) Diff(from, to any, r Recorder) {
	before, after := k.cell(from), k.cell(to)
	if before.resets != after.resets {
		r.Set(&after.view)
		return
	}
	if before.edits == after.edits {
		r.Splice(len(before.items), 0, pointers(after.items[len(before.items):]))
		return
	}
	// Old items keep their order, so one pass finds each gap between them.
	old, at := 0, 0
	for old < len(before.stamps) || at < len(after.stamps) {
		end := at
		for end < len(after.stamps) && after.stamps[end] >= before.clock {
			end++
		}
		drop := len(before.stamps) - old
		if end < len(after.stamps) {
			drop = slices.Index(before.stamps[old:], after.stamps[end])
		}
		if drop > 0 || end > at {
			r.Splice(at, drop, pointers(after.items[at:end]))
		}
		old, at = old+drop+1, end+1
	}
}

func (k *keyedKind[T]) Announce(cell, update any, emit func(id string, item any)) {
	current, more := k.cell(cell), *update.(*[]T)
	for i := range more {
		if id, action := k.read(&more[i]); action == Upsert && !current.holds(id) {
			emit(id, more[i])
		}
	}
}

func (k *keyedKind[T]) Rename(update any, rename func(id string) string) any {
	items := *update.(*[]T)
	var renamed []T
	for i := range items {
		id, _ := k.read(&items[i])
		if to := rename(id); to != id {
			if renamed == nil {
				renamed = slices.Clone(items)
			}
			k.setID(&renamed[i], to)
		}
	}
	if renamed == nil {
		return update
	}
	return new(renamed)
}

func (l *keyedList[T]) holds(id string) bool {
	if l.array == nil {
		return false
	}
	l.array.mu.Lock()
	defer l.array.mu.Unlock()
	at, known := l.array.positions[id]
	return known && at < len(l.items)
}
