package codec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/pmap"
)

// plan is how one type is stored. Both functions are given addressable values;
// decode is given a zero one, and the first token of what to put in it.
type plan struct {
	encode func(*encoder, reflect.Value) error
	decode func(*decoder, token, reflect.Value) error
}

var plans sync.Map // reflect.Type to *plan

func planFor(t reflect.Type) (*plan, error) {
	if p, ok := plans.Load(t); ok {
		return p.(*plan), nil
	}
	p, err := compiler{}.plan(t)
	if err != nil {
		return nil, rooted(t, err)
	}
	plans.Store(t, p)
	return p, nil
}

// compiler holds the plans of one type and its parts. A plan is entered before
// it is filled in, so that a recursive type finds itself.
type compiler map[reflect.Type]*plan

func (c compiler) plan(t reflect.Type) (p *plan, err error) {
	if p = c[t]; p == nil {
		p = new(plan)
		c[t] = p
		*p, err = c.compile(t)
	}
	return p, err
}

func (c compiler) compile(t reflect.Type) (plan, error) {
	switch t {
	case reflect.TypeFor[time.Time]():
		return plan{encodeTime, decodeTime}, nil
	case reflect.TypeFor[json.RawMessage]():
		return plan{encodeRawJSON, decodeRawJSON}, nil
	case reflect.TypeFor[json.Number]():
		return plan{encodeNumber, decodeNumber}, nil
	}
	if elem, ok := pmap.ValueType(t); ok {
		return c.persistentMap(elem)
	}
	if marshals(t) {
		return marshalerPlan(t)
	}
	return c.structural(t)
}

func (c compiler) structural(t reflect.Type) (plan, error) {
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return plan{encodeBool, decodeBool}, nil
	case isInt(k):
		return plan{encodeInt, decodeInt}, nil
	case isUint(k):
		return plan{encodeUint, decodeUint}, nil
	case isFloat(k):
		return plan{encodeFloat, decodeFloat}, nil
	case k == reflect.String:
		return plan{encodeString, decodeString}, nil
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !marshals(t.Elem()):
		return plan{encodeBytes, decodeBytes}, nil
	case k == reflect.Slice, k == reflect.Array:
		return c.list(t)
	case k == reflect.Map:
		return c.goMap(t)
	case k == reflect.Struct:
		return c.structure(t)
	case k == reflect.Pointer:
		return c.pointer(t)
	case k == reflect.Interface && t.NumMethod() == 0:
		return plan{encodeAny, decodeAny}, nil
	case k == reflect.Interface:
		return plan{}, fmt.Errorf("interface %s cannot be stored; use a concrete type, or tag the field `json:\"-\"`", t)
	}
	return plan{}, fmt.Errorf("%s cannot be stored; keep it out of state, or tag the field `json:\"-\"`", t)
}

func isInt(k reflect.Kind) bool   { return reflect.Int <= k && k <= reflect.Int64 }
func isUint(k reflect.Kind) bool  { return reflect.Uint <= k && k <= reflect.Uintptr }
func isFloat(k reflect.Kind) bool { return k == reflect.Float32 || k == reflect.Float64 }
