package journal

import (
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/pmap"
)

type shape uint8

const (
	shapeWhole shape = iota
	shapeList
	shapeMap
)

// value is a channel's encoded value. It is split into items or entries when an
// operation first needs that.
type value struct {
	shape   shape
	whole   []byte
	items   [][]byte
	entries pmap.Map
	// size is close to len(bytes()).
	size int
}

func wholeValue(data []byte) value { return value{whole: data, size: len(data)} }

// shared returns v for a second owner, whose appends must not reach v's items.
func (v value) shared() value {
	v.items = slices.Clip(v.items)
	return v
}

func (v value) bytes() []byte {
	switch v.shape {
	case shapeList:
		return codec.JoinList(v.items)
	case shapeMap:
		keys, values := make([]string, 0, v.entries.Len()), make([][]byte, 0, v.entries.Len())
		for key, data := range v.entries.All() {
			keys, values = append(keys, key), append(values, data.([]byte))
		}
		return codec.JoinMap(keys, values)
	default:
		return v.whole
	}
}

func (v value) asList() (value, error) {
	if v.shape == shapeList {
		return v, nil
	}
	items, err := codec.SplitList(v.bytes())
	return value{shape: shapeList, items: items, size: v.size}, err
}

func (v value) asMap() (value, error) {
	if v.shape == shapeMap {
		return v, nil
	}
	keys, values, err := codec.SplitMap(v.bytes())
	if err != nil {
		return v, err
	}
	entries := pmap.Collect(func(yield func(string, any) bool) {
		for i, key := range keys {
			if !yield(key, values[i]) {
				return
			}
		}
	})
	return value{shape: shapeMap, entries: entries, size: v.size}, nil
}

func (v value) entry(key string) []byte {
	stored, _ := v.entries.Get(key)
	data, _ := stored.([]byte)
	return data
}

// apply returns v after c, and the data that c stands for if it is a patch.
func (v value) apply(c *Change) (next value, data []byte, err error) {
	switch c.Op {
	case Set:
		return wholeValue(c.Data), c.Data, nil
	case Patch:
		data, err = applyPatch(v.bytes(), c.Data)
		return wholeValue(data), data, err
	case Splice:
		next, err = v.splice(c)
		return next, nil, err
	case Put, PatchKey, Delete:
		return v.editEntry(c)
	default:
		return v, nil, fmt.Errorf("unknown operation %d", c.Op)
	}
}

func (v value) splice(c *Change) (value, error) {
	v, err := v.asList()
	if err != nil {
		return v, err
	}
	if c.At < 0 || c.Drop < 0 || c.At > len(v.items) || c.Drop > len(v.items)-c.At {
		return v, fmt.Errorf("a splice at %d falls outside a list of %d", c.At, len(v.items))
	}
	v.size += totalSize(c.Items) - totalSize(v.items[c.At:c.At+c.Drop])
	if c.At == len(v.items) {
		v.items = append(v.items, c.Items...)
	} else {
		v.items = slices.Concat(v.items[:c.At], c.Items, v.items[c.At+c.Drop:])
	}
	return v, nil
}

func (v value) editEntry(c *Change) (_ value, data []byte, err error) {
	if v, err = v.asMap(); err != nil {
		return v, nil, err
	}
	old := v.entry(c.Key)
	if old != nil {
		v.size -= len(c.Key) + len(old)
	}
	switch c.Op {
	case Delete:
		v.entries = v.entries.Delete(c.Key)
		return v, nil, nil
	case PatchKey:
		if data, err = applyPatch(old, c.Data); err != nil {
			return v, nil, err
		}
	default:
		data = c.Data
	}
	v.entries = v.entries.Set(c.Key, data)
	v.size += len(c.Key) + len(data)
	return v, data, nil
}

func totalSize(items [][]byte) (size int) {
	for _, item := range items {
		size += len(item)
	}
	return size
}
