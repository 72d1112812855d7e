package codec

import (
	"fmt"
	"reflect"
)

// listPlan stores a slice or an array.
type listPlan struct {
	elem *plan
	size uintptr
}

func (c compiler) list(t reflect.Type) (plan, error) {
	elem, err := c.plan(t.Elem())
	if err != nil {
		return plan{}, at("[]", err)
	}
	p := &listPlan{elem, t.Elem().Size()}
	if t.Kind() == reflect.Array {
		return plan{p.encodeItems, p.decodeArray}, nil
	}
	return plan{p.encodeSlice, p.decodeSlice}, nil
}

func (p *listPlan) encodeSlice(e *encoder, v reflect.Value) error {
	if v.IsNil() {
		return e.EncodeNil()
	}
	e.reserve(v.Len(), p.size)
	return p.encodeItems(e, v)
}

func (p *listPlan) encodeItems(e *encoder, v reflect.Value) error {
	if err := e.openList(v.Len()); err != nil {
		return err
	}
	for i := range v.Len() {
		if err := p.elem.encode(e, v.Index(i)); err != nil {
			return atIndex(i, err)
		}
	}
	e.leave()
	return nil
}

func (p *listPlan) decodeSlice(d *decoder, t token, v reflect.Value) error {
	if t.kind == kindNil {
		return nil
	}
	if err := d.open(t, kindList, v); err != nil {
		return err
	}
	n := t.len()
	if err := d.reserve(n, p.size); err != nil {
		return err
	}
	if n == 0 {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	// Grow saves an allocation over MakeSlice. Its spare capacity is cut off,
	// so that two holders of the result cannot append into the same place.
	v.Grow(n)
	v.SetLen(n)
	v.SetCap(n)
	return p.decodeItems(d, v)
}

func (p *listPlan) decodeArray(d *decoder, t token, v reflect.Value) error {
	if err := d.open(t, kindList, v); err != nil {
		return err
	}
	if t.len() != v.Len() {
		return fmt.Errorf("stored list of %d items does not fit %s", t.len(), v.Type())
	}
	return p.decodeItems(d, v)
}

func (p *listPlan) decodeItems(d *decoder, v reflect.Value) error {
	for i := range v.Len() {
		if err := d.value(p.elem, v.Index(i)); err != nil {
			return atIndex(i, err)
		}
	}
	d.leave()
	return nil
}
