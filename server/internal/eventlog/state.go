package eventlog

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/internal/delta"
)

// State is the values of a namespace, rebuilt from changes.
type State struct{ channels map[string]*value }

// value is JSON that is either whole, or split into the entries of an object.
type value struct {
	whole   []byte
	entries map[string]json.RawMessage
}

func (v *value) json() []byte {
	if v.whole == nil {
		v.whole = appendObject(nil, v.entries)
	}
	return v.whole
}

// appendObject writes what encoding/json would, without scanning the values again.
func appendObject(out []byte, entries map[string]json.RawMessage) []byte {
	size := 2
	for key, entry := range entries {
		size += len(key) + len(entry) + 4
	}
	out = append(slices.Grow(out, size), '{')
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		if i > 0 {
			out = append(out, ',')
		}
		quoted, _ := json.Marshal(key) // a string always encodes
		out = append(append(append(out, quoted...), ':'), entries[key]...)
	}
	return append(out, '}')
}

// JSON returns the values as an object, with extra's fields beside them.
func (s *State) JSON(extra map[string]json.RawMessage) json.RawMessage {
	entries := map[string]json.RawMessage{}
	if s != nil {
		for name, v := range s.channels {
			entries[name] = v.json()
		}
	}
	maps.Copy(entries, extra)
	return appendObject(nil, entries)
}

func (s *State) clone() *State {
	cloned := &State{channels: make(map[string]*value, len(s.channels))}
	for name, v := range s.channels {
		cloned.channels[name] = &value{whole: slices.Clone(v.json())}
	}
	return cloned
}

var errMisfit = errors.New("a change does not fit the state before it")

func (s *State) apply(c *Change) (err error) {
	v := s.channels[c.Channel]
	switch {
	case c.Op == opSet:
		s.channels[c.Channel] = &value{whole: slices.Clip(c.Data)}
	case c.Op == opClear:
		delete(s.channels, c.Channel)
	case v == nil:
		return errMisfit
	case c.Op == opPatch:
		if v.whole, err = delta.Apply(v.json(), c.Data); err != nil || crc32.ChecksumIEEE(v.whole) != c.Sum {
			return errMisfit
		}
		v.entries = nil
	case c.Op == opAppend:
		list := v.json()
		if len(list) < 3 || list[0] != '[' || len(c.Data) < 3 {
			return errMisfit
		}
		// Data that came with an event is shared and has no room, so this copies it first.
		v.whole = append(list, c.Data[1:]...) //nolint:gocritic // list is v.whole
		v.whole[len(list)-1] = ','
	default:
		if v.entries == nil && (json.Unmarshal(v.whole, &v.entries) != nil || v.entries == nil) {
			return errMisfit
		}
		if v.whole, v.entries[c.Key] = nil, c.Data; c.Op == opDelete {
			delete(v.entries, c.Key)
		}
	}
	return nil
}
