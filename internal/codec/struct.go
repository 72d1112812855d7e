package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

type structPlan struct {
	fields   []field
	byName   map[string]int
	pointers [][]int // where the embedded pointers are
}

func (c compiler) structure(t reflect.Type) (plan, error) {
	fields, err := c.fields(t, nil)
	if err != nil {
		return plan{}, err
	}
	byName, err := indexByName(fields)
	p := &structPlan{fields, byName, embeddedPointers(t, fields)}
	return plan{p.encode, p.decode}, err
}

func (p *structPlan) encode(e *encoder, v reflect.Value) error {
	// The header comes first, but the count is known last.
	header := len(e.out)
	if err := e.openMap(0); err != nil {
		return err
	}
	for _, index := range p.pointers {
		if embedded, err := v.FieldByIndexErr(index); err == nil && !embedded.IsNil() {
			e.reserve(1, embedded.Type().Elem().Size())
		}
	}
	count := 0
	for i := range p.fields {
		f := &p.fields[i]
		value, stored := f.read(v)
		if !stored {
			continue
		}
		if err := f.encode(e, value); err != nil {
			return at(f.path, err)
		}
		count++
	}
	e.leave()
	return e.recount(header, count)
}

// recount gives the empty map header at offset the count of what follows it.
func (e *encoder) recount(offset, count int) error {
	if count <= int(msgpcode.FixedMapMask) {
		e.out[offset] |= byte(count)
		return nil
	}
	// Write the longer header at the end, then rotate it into place.
	end := len(e.out)
	err := e.EncodeMapLen(count)
	header := append(make([]byte, 0, maxHeader), e.out[end:]...)
	e.out = e.out[:len(e.out)-1]
	copy(e.out[offset+len(header):], e.out[offset+1:end])
	copy(e.out[offset:], header)
	return err
}

// read finds f in the struct v, and reports whether it has to be stored.
func (f *field) read(v reflect.Value) (reflect.Value, bool) {
	var pointee reflect.Value // of the innermost embedded pointer
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				return v, false
			}
			v = v.Elem()
			pointee = v
		}
		v = v.Field(i)
	}
	if !f.omit || !v.IsZero() || v.CanFloat() && math.Signbit(v.Float()) {
		return v, true
	}
	// Only a stored field shows that an embedded pointer was not nil.
	return v, pointee.IsValid() && pointee.IsZero()
}

func (f *field) encode(e *encoder, v reflect.Value) error {
	e.out = append(e.out, f.key...)
	start := len(e.out)
	if err := f.plan.encode(e, v); err != nil || !f.quoted {
		return err
	}
	if code := e.out[start]; code == msgpcode.Nil || msgpcode.IsExt(code) {
		return nil
	}
	scalar := bytes.Clone(e.out[start:])
	e.out = e.out[:start]
	return e.extension(kindQuoted, scalar)
}

func (p *structPlan) decode(d *decoder, t token, v reflect.Value) error {
	if err := d.open(t, kindMap, v); err != nil {
		return err
	}
	next := 0 // the fields from here on have not been seen
	for range t.len() {
		name, err := d.key()
		if err != nil {
			return err
		}
		i, known := p.find(name, next)
		if !known {
			return at(fmt.Sprintf(".%.100s", name), fmt.Errorf("unknown stored field; add it back to %s, or migrate the stored data", v.Type()))
		}
		f := &p.fields[i]
		if err := f.decode(d, v, i < next); err != nil {
			return at(f.path, err)
		}
		next = max(next, i+1)
	}
	d.leave()
	return nil
}

// find looks a name up. Fields are stored in order, so it is usually at from or
// just after, where comparing is quicker than hashing.
func (p *structPlan) find(name []byte, from int) (int, bool) {
	const lookahead = 8
	for i := from; i < min(from+lookahead, len(p.fields)); i++ {
		if p.fields[i].name == string(name) {
			return i, true
		}
	}
	i, known := p.byName[string(name)]
	return i, known
}

// decode reads f into the struct v, allocating the embedded pointers on the way.
func (f *field) decode(d *decoder, v reflect.Value, maybeSet bool) error {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if err := d.allocate(v); err != nil {
				return err
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	if maybeSet {
		v.SetZero()
	}
	return d.value(f.plan, v)
}
