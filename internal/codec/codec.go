// Package codec stores typed values as msgpack, so that they come back exactly
// as they were or are refused with the path to the part that would not.
//
// A stored value has the shape of its JSON: structs are maps named by their
// json tags, every map key is a string, and marshalers are honoured. Equal
// values give equal bytes.
package codec

import (
	"bytes"
	"fmt"
	"reflect"
)

// maxDepth is how deeply lists, maps and structs may nest.
const maxDepth = 1000

// A value may take memoryPerByte of memory for each stored byte, and
// spareMemory besides. Without a limit, a short list of empty structs could
// claim gigabytes. Writing applies the same limit, so what is written can be
// read.
const (
	memoryPerByte = 256
	spareMemory   = 16 << 20
)

func memoryLimit(stored int) uint64 { return uint64(stored)*memoryPerByte + spareMemory }

// Check reports why some value of t would not come back from storage. What an
// empty interface holds can only be checked when it is written.
func Check(t reflect.Type) error {
	_, err := planFor(t)
	return err
}

// Marshal encodes the value that v points to.
func Marshal(v any) ([]byte, error) {
	e := newEncoder()
	defer e.release()
	data, err := e.appendValue(e.scratch, v)
	if err != nil || cap(data) > maxScratch {
		return data[:len(data):len(data)], err
	}
	e.scratch = data[:0]
	return bytes.Clone(data), nil
}

// Append appends the encoding of the value that v points to. It returns nil
// with an error.
func Append(dst []byte, v any) ([]byte, error) {
	e := newEncoder()
	defer e.release()
	return e.appendValue(dst, v)
}

// Unmarshal replaces the value that into points to, which then shares no memory
// with data. If data does not fit, the value is left zero.
func Unmarshal(data []byte, into any) error { return unmarshal(data, into, false) }

// UnmarshalShared is Unmarshal, except that byte slices point into data.
func UnmarshalShared(data []byte, into any) error { return unmarshal(data, into, true) }

func unmarshal(data []byte, into any, share bool) error {
	v, p, err := pointee(into)
	if err != nil {
		return err
	}
	d := newDecoder(data)
	defer d.release()
	d.share = share
	v.SetZero()
	if err = d.value(p, v); err == nil {
		err = d.end()
	}
	if err != nil {
		v.SetZero()
		return rooted(v.Type(), err)
	}
	return nil
}

func pointee(pointer any) (reflect.Value, *plan, error) {
	v := reflect.ValueOf(pointer)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return v, nil, fmt.Errorf("codec: need a non-nil pointer, got %T", pointer)
	}
	v = v.Elem()
	p, err := planFor(v.Type())
	return v, p, err
}
