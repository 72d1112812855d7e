// Package state declares the channels that hold a graph's state.
//
// A channel is declared once, usually as a package variable, and shared by every
// graph, node and tool that uses it:
//
//	var (
//		draft = state.Value[string]("draft")
//		notes = state.Reduce("notes", reducers.Append[string]())
//	)
//
// Its handle makes typed writes and reads. Values are read-only: once written or
// read, a slice, map or pointer must not be changed in place.
package state

import (
	"context"
	"fmt"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// Channel is a Handle of any type.
type Channel interface {
	channel.Definer
	// Name returns the name under which the channel is stored and shown.
	Name() string
}

type ref = channel.Ref

// Handle is a channel that holds a V and is written with a U.
type Handle[V, U any] struct{ ref }

// Reducer folds updates of type U into a value of type V. Package reducers
// makes them.
type Reducer[V, U any] channel.Reducer[V, U]

// Hide keeps a channel out of a graph's input, its output or both. A hidden
// channel is still saved, and shows in snapshots.
type Hide uint8

const (
	// NoInput makes it an error for a run's input to write the channel. A
	// subgraph does not get the channel's value from its parent.
	NoInput Hide = 1 << iota
	// NoOutput leaves the channel out of results and streams. A subgraph does
	// not hand its writes to its parent.
	NoOutput
	// Private is NoInput and NoOutput.
	Private = NoInput | NoOutput
)

// Value declares a channel that keeps the last value written. It is an error for
// two tasks to write it in one step.
func Value[V any](name string, hide ...Hide) Handle[V, V] {
	return declare(&channel.Def{Name: name}, channel.Last[V](), hide)
}

// Ephemeral declares a Value that is visible in the step after its write only.
func Ephemeral[V any](name string, hide ...Hide) Handle[V, V] {
	return declare(&channel.Def{Name: name, Lifetime: channel.Ephemeral}, channel.Last[V](), hide)
}

// Untracked declares a Value that lasts for one call and is never saved, so it
// can hold any type.
func Untracked[V any](name string, hide ...Hide) Handle[V, V] {
	return declare(&channel.Def{Name: name, Lifetime: channel.Untracked}, channel.Last[V](), hide)
}

// Reduce declares a channel that starts at V's zero value and folds in each
// write. Any number of tasks may write it in one step.
func Reduce[V, U any](name string, reducer Reducer[V, U], hide ...Hide) Handle[V, U] {
	return declare(&channel.Def{Name: name, Reduces: true}, channel.Reducer[V, U](reducer), hide)
}

func declare[V, U any](def *channel.Def, reducer channel.Reducer[V, U], hide []Hide) Handle[V, U] {
	def.Kind, def.ValueType, def.UpdateType = reducer.Kind(), reflect.TypeFor[V](), reflect.TypeFor[U]()
	def.Show = func(into, cell any) { *into.(*V) = *def.Kind.Value(cell).(*V) }
	for _, h := range hide {
		def.NoInput = def.NoInput || h&NoInput != 0
		def.NoOutput = def.NoOutput || h&NoOutput != 0
	}
	return Handle[V, U]{ref: channel.NewRef(def)}
}

func (h Handle[V, U]) def() *channel.Def { return channel.DefOf(h.ref) }

// Name returns the name under which the channel is stored and shown.
func (h Handle[V, U]) Name() string {
	if h.def() == nil {
		return ""
	}
	return h.def().Name
}

// Write returns a write of update. It takes effect when a node returns it or
// passes it to graph.Write, or when it is a run's input.
func (h Handle[V, U]) Write(update U) Write {
	return Write(channel.NewWrite(h.def(), &update, false))
}

// Overwrite returns a write that bypasses the reducer. It discards what other
// tasks write to the channel in the same step; it is an error for two tasks to
// overwrite it in one step.
func (h Handle[V, U]) Overwrite(value V) Write {
	return Write(channel.NewWrite(h.def(), &value, true))
}

// Read returns the value that the running task sees: the one at the start of its
// step, with the task's own writes applied.
func (h Handle[V, U]) Read(ctx context.Context) (value V, err error) {
	task, ok := ctx.Value(channel.TaskKey{}).(channel.Reader)
	if !ok {
		return value, fmt.Errorf("cannot read channel %q outside a run: pass the context that the node was given", h.Name())
	}
	pointer, err := task.ReadChannel(h.def())
	if err != nil {
		return value, err
	}
	return *pointer.(*V), nil
}

// From returns the channel's value in a result, a snapshot or an event.
func (h Handle[V, U]) From(values Values) (value V, err error) {
	for def, cell := range channel.Values(values).All {
		if def == h.def() {
			return *def.Kind.Value(cell).(*V), nil
		}
	}
	return value, fmt.Errorf("channel %q is not among these values: the graph lacks it, or hides it from output (a snapshot shows hidden channels)", h.Name())
}

// Updates returns the updates to this channel among writes, in order. It leaves
// out overwrites.
func (h Handle[V, U]) Updates(writes []Write) []U {
	var updates []U
	for _, write := range writes {
		if w := channel.Write(write); w.Def() == h.def() && !w.Overwrites() {
			updates = append(updates, *w.Payload().(*U))
		}
	}
	return updates
}
