package codec

import (
	"math"
	"reflect"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

type pointerPlan struct {
	elem *plan
	size uintptr
	// chained marks a pointer to a pointer. It counts as a level of nesting,
	// since such a chain can be endless without passing through a container.
	chained bool
}

func (c compiler) pointer(t reflect.Type) (plan, error) {
	elem, err := c.plan(t.Elem())
	p := &pointerPlan{elem, t.Elem().Size(), t.Elem().Kind() == reflect.Pointer}
	return plan{p.encode, p.decode}, err
}

func (p *pointerPlan) encode(e *encoder, v reflect.Value) error {
	if v.IsNil() {
		return e.EncodeNil()
	}
	if p.chained {
		if err := e.enter(); err != nil {
			return err
		}
		defer e.leave()
	}
	e.reserve(1, p.size)
	start := len(e.out)
	if err := p.elem.encode(e, v.Elem()); err != nil {
		return err
	}

	// A pointer to a nil must not be read back as a nil pointer.
	switch pointee := e.out[start:]; {
	case pointee[0] == msgpcode.Nil:
		e.out = e.out[:start]
		return e.extension(kindNilPointee, []byte{1})
	case pointee[0] == msgpcode.FixExt1 && kind(pointee[1]) == kindNilPointee:
		if pointee[2] == math.MaxUint8 {
			return errTooDeep
		}
		pointee[2]++
	}
	return nil
}

func (p *pointerPlan) decode(d *decoder, t token, v reflect.Value) error {
	if t.kind == kindNil {
		return nil
	}
	if t.kind == kindNilPointee {
		if t.bits--; t.bits == 0 {
			t = token{kind: kindNil}
		}
	}
	if p.chained {
		if err := d.enter(); err != nil {
			return err
		}
		defer d.leave()
	}
	if err := d.allocate(v); err != nil {
		return err
	}
	return p.elem.decode(d, t, v.Elem())
}

// allocate gives the pointer v something to point to, if it has nothing yet.
func (d *decoder) allocate(v reflect.Value) error {
	if !v.IsNil() {
		return nil
	}
	elem := v.Type().Elem()
	if err := d.reserve(1, elem.Size()); err != nil {
		return err
	}
	v.Set(reflect.New(elem))
	return nil
}
