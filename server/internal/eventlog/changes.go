package eventlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/delta"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/internal/pmap"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
)

// Change is what happened to the JSON of one channel.
type Change struct {
	Channel string `json:"c"`
	Op      uint8  `json:"o,omitempty"`
	Key     string `json:"k,omitempty"`
	Data    []byte `json:"d,omitempty"`
	// Sum is the CRC-32 of a patch's result.
	Sum uint32 `json:"s,omitempty"`
}

const (
	opSet    = iota // the value becomes Data
	opPatch         // Data is a patch on the value
	opAppend        // the items of the list Data join the value's
	opPut           // Key becomes Data
	opDelete        // Key goes
	opClear         // the channel holds nothing
)

// Diff returns the changes from one state to another. It costs what changed when a list
// grew or a state.Map was edited, and otherwise the size of the channels that differ.
func Diff(from, to state.Values) (changes []Change, err error) {
	before, after := wire.Values(from), wire.Values(to)
	cells := map[*channel.Def]any{}
	for def, cell := range channel.Values(from).All {
		cells[def] = cell
	}
	for def, cell := range channel.Values(to).All {
		old, had := before[def.Name]
		now, has := after[def.Name]
		if was, shared := cells[def]; !has || (had && shared && was == cell) {
			continue
		}
		d := differ{channel: def.Name, changes: changes}
		switch {
		case !had:
			d.add(opSet, "", now)
		case !d.grown(old, now) && !d.edited(old, now):
			d.patch(old, now)
		}
		if changes = d.changes; d.err != nil {
			return nil, fmt.Errorf("channel %q cannot be written as JSON: %w", def.Name, d.err)
		}
	}
	for name := range before {
		if _, has := after[name]; !has {
			changes = append(changes, Change{Channel: name, Op: opClear})
		}
	}
	return changes, nil
}

type differ struct {
	channel string
	changes []Change
	err     error
}

func (d *differ) encode(v any) []byte {
	data, err := json.Marshal(v)
	if d.err == nil {
		d.err = err
	}
	return data
}

func (d *differ) add(op uint8, key string, v any) {
	d.changes = append(d.changes, Change{Channel: d.channel, Op: op, Key: key, Data: d.encode(langchain.Value(v))})
}

// grown handles a list that extends old in the same array. What a state has shown of
// an array never changes, so the items need no comparing.
func (d *differ) grown(old, now any) bool {
	a, b := reflect.ValueOf(old), reflect.ValueOf(now)
	if a.Kind() != reflect.Slice || b.Kind() != reflect.Slice || a.Type() != b.Type() || a.Len() == 0 || a.Len() > b.Len() || a.Pointer() != b.Pointer() ||
		a.Type().Elem().Kind() == reflect.Uint8 || reflect.PointerTo(a.Type()).NumMethod() > 0 { // those two may not be lists in JSON
		return false
	}
	if a.Len() < b.Len() {
		d.add(opAppend, "", b.Slice(a.Len(), b.Len()).Interface())
	}
	return true
}

func (d *differ) edited(old, now any) bool {
	t := reflect.TypeOf(now)
	if t == nil || t != reflect.TypeOf(old) {
		return false
	}
	if _, isMap := pmap.ValueType(t); !isMap {
		return false
	}
	entries := pmap.Entries(now.(pmap.Typed))
	keys, known := entries.ChangedSince(pmap.Entries(old.(pmap.Typed)))
	for i := 0; known && i < len(keys); i++ {
		change := Change{Channel: d.channel, Op: opDelete, Key: keys[i]}
		if entry, ok := entries.Get(keys[i]); ok {
			change.Op, change.Data = opPut, d.encode(entry)
		}
		d.changes = append(d.changes, change)
	}
	return known
}

func (d *differ) patch(old, now any) {
	a, b := d.encode(langchain.Value(old)), d.encode(langchain.Value(now))
	if bytes.Equal(a, b) {
		return
	}
	change := Change{Channel: d.channel, Data: b}
	if patch := delta.Make(a, b); len(patch) < len(b)/2 {
		change.Op, change.Data, change.Sum = opPatch, patch, crc32.ChecksumIEEE(b)
	}
	d.changes = append(d.changes, change)
}
