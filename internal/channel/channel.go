// Package channel is the untyped core under package state: how a channel folds
// writes, and how it tells a checkpoint what changed.
//
// Values and updates travel as pointers (*V, *U) in an any. A channel's content
// is a cell: an immutable pointer whose type only the channel's Kind knows, or
// nil if nothing was written. Equal cells mean that nothing changed.
package channel

import "reflect"

// Lifetime says how long a channel keeps its value.
type Lifetime uint8

// The lifetimes.
const (
	Lasting   Lifetime = iota
	Ephemeral          // visible in the next step only
	Untracked          // lasts for the call, and is never saved
)

// Def defines a channel. Its address is the channel's identity.
type Def struct {
	Name     string
	Lifetime Lifetime
	// Reduces is false for a channel that takes one writer per step.
	Reduces           bool
	NoInput, NoOutput bool

	ValueType, UpdateType reflect.Type
	Kind                  Kind
	// Show stores what a cell holds in the *V given.
	Show func(into, cell any)
}

// Kind is the behaviour of a channel's cells.
type Kind interface {
	// Fold returns the cell that results from an update.
	Fold(cell, update any) (any, error)
	// Replace returns a successor of cell that holds value.
	Replace(cell, value any) (any, error)
	// Value returns a pointer to what cell holds, which nobody may change.
	Value(cell any) any
	// Diff describes the way from a cell to a descendant. Neither is nil.
	Diff(from, to any, r Recorder)
}

// Recorder receives the change of one channel. Values are pointers.
type Recorder interface {
	Set(value any)
	Splice(at, drop int, items []any)
	Put(key string, value any)
	Delete(key string)
}

// Identifier is a Kind whose items have ids. New ones belong in the messages stream.
type Identifier interface {
	// Announce calls emit for each item of update that cell does not hold.
	Announce(cell, update any, emit func(id string, item any))
	// Rename returns update with each item's id replaced by what rename gives.
	Rename(update any, rename func(id string) string) any
}

// Reducer is a Kind together with its Go types.
type Reducer[V, U any] struct{ kind Kind }

// Kind returns the reducer's behaviour; nil for the zero Reducer.
func (r Reducer[V, U]) Kind() Kind { return r.kind }

// Ref is embedded by a typed handle. It lets the engine reach the definition
// while the handle gains no exported method.
type Ref struct{ def *Def }

// Definer is any type that embeds Ref.
type Definer interface{ definition() *Def }

func (r Ref) definition() *Def { return r.def }

// NewRef returns a Ref to def.
func NewRef(def *Def) Ref { return Ref{def} }

// DefOf returns the definition behind a handle; nil for the zero handle.
func DefOf(d Definer) *Def {
	if d == nil {
		return nil
	}
	return d.definition()
}

// TaskKey is the context key of the running task.
type TaskKey struct{}

// Reader is a running task as a handle sees it.
type Reader interface {
	// ReadChannel returns a pointer to the value that the task sees.
	ReadChannel(def *Def) (any, error)
}
