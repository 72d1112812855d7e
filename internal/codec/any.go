package codec

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
)

func encodeAny(e *encoder, v reflect.Value) error { return e.dynamic(v.Interface()) }

func decodeAny(d *decoder, t token, v reflect.Value) error {
	value, err := d.dynamic(t)
	setAny(v, value)
	return err
}

func setAny(v reflect.Value, value any) {
	if value == nil {
		v.SetZero()
		return
	}
	v.Set(reflect.ValueOf(value))
}

func (e *encoder) dynamic(value any) error {
	switch value := value.(type) {
	case nil:
		return e.EncodeNil()
	case bool:
		return e.EncodeBool(value)
	case string:
		return e.EncodeString(value)
	case float64:
		return e.EncodeFloat64(value)
	case int:
		return e.EncodeInt(int64(value))
	case json.Number:
		return e.extension(kindNumber, []byte(value))
	case []any:
		return e.dynamicList(value)
	case map[string]any:
		return e.dynamicMap(value)
	}
	return fmt.Errorf("%T in an any would not come back as that type; declare the concrete type, "+
		"or use nil, bool, string, float64, int, json.Number, []any or map[string]any", value)
}

func (e *encoder) dynamicList(list []any) error {
	if list == nil {
		return e.extension(kindNilList, nil)
	}
	if err := e.openList(len(list)); err != nil {
		return err
	}
	for i, item := range list {
		if err := e.dynamic(item); err != nil {
			return atIndex(i, err)
		}
	}
	e.leave()
	return nil
}

func (e *encoder) dynamicMap(m map[string]any) error {
	if m == nil {
		return e.extension(kindNilMap, nil)
	}
	if err := e.openMap(len(m)); err != nil {
		return err
	}
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	for _, key := range keys {
		if err := e.entry(key, func() error { return e.dynamic(m[key]) }); err != nil {
			return err
		}
	}
	e.leave()
	return nil
}

func (d *decoder) dynamic(t token) (any, error) {
	switch t.kind {
	case kindNil:
		return nil, nil
	case kindBool:
		return t.bits != 0, nil
	case kindString:
		return string(t.data), nil
	case kindFloat32, kindFloat64:
		return math.Float64frombits(t.bits), nil
	case kindInt, kindUint:
		if n := int(t.bits); t.kind == kindInt && uint64(n) == t.bits {
			return n, nil
		}
		return nil, overflow(t, reflect.TypeFor[int]())
	case kindNumber:
		return json.Number(t.data), nil
	case kindNilList:
		return []any(nil), nil
	case kindNilMap:
		return map[string]any(nil), nil
	case kindList:
		return d.dynamicList(t.len())
	case kindMap:
		return d.dynamicMap(t.len())
	default:
		return nil, fmt.Errorf("stored %s does not fit an any; declare the concrete type", t.kind)
	}
}

func (d *decoder) nextDynamic() (any, error) {
	t, err := d.next()
	if err != nil {
		return nil, err
	}
	return d.dynamic(t)
}

func (d *decoder) dynamicList(n int) (_ []any, err error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	list := make([]any, n)
	for i := range list {
		if list[i], err = d.nextDynamic(); err != nil {
			return nil, atIndex(i, err)
		}
	}
	d.leave()
	return list, nil
}

func (d *decoder) dynamicMap(n int) (map[string]any, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	m := make(map[string]any, n)
	for range n {
		key, err := d.key()
		if err != nil {
			return nil, err
		}
		if m[string(key)], err = d.nextDynamic(); err != nil {
			return nil, atKey(string(key), err)
		}
	}
	d.leave()
	return m, nil
}
