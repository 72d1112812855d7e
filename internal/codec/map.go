package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/internal/pmap"
)

// mapPlan stores a Go map or a persistent one.
type mapPlan struct {
	key      keyPlan // unused by a persistent map
	elem     *plan
	elemType reflect.Type
	size     uintptr // of one entry
}

func (c compiler) goMap(t reflect.Type) (plan, error) {
	key, err := keyPlanFor(t.Key())
	if err != nil {
		return plan{}, err
	}
	elem, err := c.plan(t.Elem())
	if err != nil {
		return plan{}, at("[]", err)
	}
	p := &mapPlan{key, elem, t.Elem(), t.Key().Size() + t.Elem().Size()}
	return plan{p.encode, p.decode}, nil
}

func (c compiler) persistentMap(elemType reflect.Type) (plan, error) {
	elem, err := c.plan(elemType)
	if err != nil {
		return plan{}, at("[]", err)
	}
	p := &mapPlan{elem: elem, elemType: elemType, size: elemType.Size()}
	return plan{p.encodePersistent, p.decodePersistent}, nil
}

func (p *mapPlan) encode(e *encoder, v reflect.Value) error {
	if v.IsNil() {
		return e.EncodeNil()
	}
	if err := e.openMap(v.Len()); err != nil {
		return err
	}
	e.reserve(v.Len(), p.size)
	entries, err := p.sorted(v)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if i > 0 && entry.key == entries[i-1].key {
			return atKey(entry.key, fmt.Errorf("two keys of %s have this text; make MarshalText tell them apart", v.Type()))
		}
		if err := e.entry(entry.key, func() error { return p.elem.encode(e, entry.value) }); err != nil {
			return err
		}
	}
	e.leave()
	return nil
}

type mapEntry struct {
	key   string
	value reflect.Value
}

// sorted copies the entries of v, which makes their values addressable.
func (p *mapPlan) sorted(v reflect.Value) ([]mapEntry, error) {
	entries := make([]mapEntry, 0, v.Len())
	key := reflect.New(v.Type().Key()).Elem()
	values := reflect.MakeSlice(reflect.SliceOf(p.elemType), v.Len(), v.Len())
	for cursor := v.MapRange(); cursor.Next(); {
		key.SetIterKey(cursor)
		text, err := p.key.format(key)
		if err != nil {
			return nil, err
		}
		value := values.Index(len(entries))
		value.SetIterValue(cursor)
		entries = append(entries, mapEntry{text, value})
	}
	slices.SortFunc(entries, func(a, b mapEntry) int { return strings.Compare(a.key, b.key) })
	return entries, nil
}

func (p *mapPlan) decode(d *decoder, t token, v reflect.Value) error {
	if t.kind == kindNil {
		return nil
	}
	if err := p.open(d, t, v); err != nil {
		return err
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), t.len()))
	key := reflect.New(v.Type().Key()).Elem()
	return p.decodeEntries(d, t.len(), func(text string, value reflect.Value) error {
		key.SetZero()
		if err := p.key.parse(text, key); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
		return nil
	})
}

func (p *mapPlan) encodePersistent(e *encoder, v reflect.Value) error {
	entries := pmap.Entries(v.Addr().Interface().(pmap.Typed))
	if err := e.openMap(entries.Len()); err != nil {
		return err
	}
	e.reserve(entries.Len(), p.size)
	value := reflect.New(p.elemType).Elem()
	for key, stored := range entries.All() {
		setAny(value, stored)
		if err := e.entry(key, func() error { return p.elem.encode(e, value) }); err != nil {
			return err
		}
	}
	e.leave()
	return nil
}

func (p *mapPlan) decodePersistent(d *decoder, t token, v reflect.Value) error {
	if t.kind == kindNil {
		return nil
	}
	err := p.open(d, t, v)
	if err != nil {
		return err
	}
	pmap.Replace(v.Addr().Interface().(pmap.Settable), pmap.Collect(func(yield func(string, any) bool) {
		err = p.decodeEntries(d, t.len(), func(key string, value reflect.Value) error {
			yield(key, value.Interface()) // Collect never stops early.
			return nil
		})
	}))
	return err
}

func (p *mapPlan) open(d *decoder, t token, v reflect.Value) error {
	if err := d.open(t, kindMap, v); err != nil {
		return err
	}
	return d.reserve(t.len(), p.size)
}

// decodeEntries lends put each of the n entries of the open map, and leaves it.
func (p *mapPlan) decodeEntries(d *decoder, n int, put func(string, reflect.Value) error) error {
	defer d.leave()
	if n == 0 {
		return nil
	}
	value := reflect.New(p.elemType).Elem()
	for range n {
		key, err := d.key()
		if err != nil {
			return err
		}
		value.SetZero()
		if err = d.value(p.elem, value); err == nil {
			err = put(string(key), value)
		}
		if err != nil {
			return atKey(string(key), err)
		}
	}
	return nil
}

// keyPlan turns the keys of a map into strings and back, as JSON does.
type keyPlan struct {
	format func(reflect.Value) (string, error)
	parse  func(string, reflect.Value) error
}

func keyPlanFor(t reflect.Type) (keyPlan, error) {
	switch {
	case t.Kind() == reflect.String:
		return stringKeys, nil
	case implements[encoding.TextMarshaler](t):
		return keyPlan{marshalText, unmarshalText}, checkText(t)
	case isInt(t.Kind()):
		return intKeys, nil
	case isUint(t.Kind()):
		return uintKeys, nil
	}
	return keyPlan{}, fmt.Errorf("map key %s cannot be stored; use a string, an integer, or a type with MarshalText and UnmarshalText", t)
}

var (
	stringKeys = keyPlan{
		format: func(v reflect.Value) (string, error) { return v.String(), nil },
		parse: func(text string, v reflect.Value) error {
			v.SetString(text)
			return nil
		},
	}
	intKeys = keyPlan{
		format: func(v reflect.Value) (string, error) { return strconv.FormatInt(v.Int(), 10), nil },
		parse: func(text string, v reflect.Value) error {
			n, err := strconv.ParseInt(text, 10, v.Type().Bits())
			v.SetInt(n)
			return err
		},
	}
	uintKeys = keyPlan{
		format: func(v reflect.Value) (string, error) { return strconv.FormatUint(v.Uint(), 10), nil },
		parse: func(text string, v reflect.Value) error {
			n, err := strconv.ParseUint(text, 10, v.Type().Bits())
			v.SetUint(n)
			return err
		},
	}
)
