package channel

import "reflect"

// Write is one update of one channel.
type Write struct {
	def       *Def
	payload   any
	overwrite bool
}

// NewWrite returns a write of payload: a *U, or a *V that bypasses the reducer.
func NewWrite(def *Def, payload any, overwrite bool) Write {
	return Write{def: def, payload: payload, overwrite: overwrite}
}

// Def returns the channel written; nil for the zero Write.
func (w Write) Def() *Def { return w.def }

// Payload returns the pointer to the update or value.
func (w Write) Payload() any { return w.payload }

// Overwrites reports whether the write bypasses the reducer.
func (w Write) Overwrites() bool { return w.overwrite }

// Apply returns the cell that results from the write.
func (w Write) Apply(cell any) (any, error) {
	if w.overwrite {
		return w.def.Kind.Replace(cell, w.payload)
	}
	return w.def.Kind.Fold(cell, w.payload)
}

// Renamed returns the write with the ids of its items, if they have ids, replaced.
func (w Write) Renamed(rename func(id string) string) Write {
	if identifier, ok := w.def.Kind.(Identifier); ok {
		w.payload = identifier.Rename(w.payload, rename)
	}
	return w
}

// NewPayload returns a pointer for a write's payload to be decoded into.
func (d *Def) NewPayload(overwrite bool) any {
	if overwrite {
		return reflect.New(d.ValueType).Interface()
	}
	return reflect.New(d.UpdateType).Interface()
}

// Values is the content of a graph's channels at one moment.
type Values struct {
	defs  []*Def
	cells []any
	// private says whether channels hidden from output can be read.
	private bool
}

// NewValues takes ownership of cells, which line up with defs.
func NewValues(defs []*Def, cells []any, private bool) Values {
	return Values{defs: defs, cells: cells, private: private}
}

// All yields each readable channel with its cell.
func (v Values) All(yield func(*Def, any) bool) {
	for i, def := range v.defs {
		if (v.private || !def.NoOutput) && !yield(def, v.cells[i]) {
			return
		}
	}
}
