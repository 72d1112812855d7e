package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// decoder reads tokens from data that it does not trust.
type decoder struct {
	wire   *msgpack.Decoder
	unread bytes.Reader
	data   []byte
	depth  int
	share  bool // byte slices may point into data
	// items is how many more values headers may announce. Every value takes a
	// byte, so nested headers cannot each lay claim to the same input.
	items  int
	memory uint64 // how much more may be allocated
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.wire = msgpack.NewDecoder(&d.unread)
	return d
}}

func newDecoder(data []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.unread.Reset(data)
	d.data, d.depth, d.items, d.memory = data, 0, len(data), memoryLimit(len(data))
	return d
}

func (d *decoder) release() {
	d.unread.Reset(nil)
	d.data = nil
	decoders.Put(d)
}

func (d *decoder) offset() int { return len(d.data) - d.unread.Len() }

func (d *decoder) end() error {
	if n := d.unread.Len(); n > 0 {
		return fmt.Errorf("%d trailing bytes after the stored value", n)
	}
	return nil
}

// enter goes one level deeper; leave undoes it.
func (d *decoder) enter() error {
	if d.depth++; d.depth > maxDepth {
		return errTooDeep
	}
	return nil
}

func (d *decoder) leave() { d.depth-- }

// reserve asks leave to allocate n values of the given size.
func (d *decoder) reserve(n int, size uintptr) error {
	if size > 0 && uint64(n) > d.memory/uint64(size) {
		return errTooSparse
	}
	d.memory -= uint64(n) * uint64(size)
	return nil
}

// open enters the list or map that t starts, on behalf of v.
func (d *decoder) open(t token, want kind, v reflect.Value) error {
	if t.kind != want {
		return mismatch(t, v)
	}
	return d.enter()
}

// value reads the next value into v, which is zero.
func (d *decoder) value(p *plan, v reflect.Value) error {
	t, err := d.next()
	if err != nil {
		return err
	}
	return p.decode(d, t, v)
}

// key reads the key of a map entry. The result aliases the input.
func (d *decoder) key() ([]byte, error) {
	t, err := d.next()
	if err == nil && t.kind != kindString {
		err = fmt.Errorf("stored map has a key of type %s", t.kind)
	}
	return t.data, err
}

func (d *decoder) next() (t token, err error) {
	if d.unread.Len() == 0 {
		return t, errTruncated
	}
	switch code := d.data[d.offset()]; {
	case msgpcode.IsFixedString(code): // every field name, so it skips the reader
		t.kind = kindString
		if t.data, err = d.body(1+int(code&msgpcode.FixedStrMask), nil); err == nil {
			t.data = t.data[1:]
		}
	case msgpcode.IsString(code):
		t.kind = kindString
		t.data, err = d.body(d.wire.DecodeBytesLen())
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		t.kind = kindMap
		t.bits, err = d.announce(d.wire.DecodeMapLen())
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		t.kind = kindList
		t.bits, err = d.announce(d.wire.DecodeArrayLen())
	case msgpcode.IsBin(code):
		t.kind = kindBytes
		t.data, err = d.body(d.wire.DecodeBytesLen())
	case msgpcode.IsExt(code):
		t, err = d.extension()
	default:
		t, err = d.scalar(code)
	}
	if err != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = errTruncated
	}
	return t, err
}

func (d *decoder) scalar(code byte) (token, error) {
	switch code {
	case msgpcode.Nil:
		return token{kind: kindNil}, d.wire.DecodeNil()
	case msgpcode.False, msgpcode.True:
		_, err := d.wire.DecodeBool()
		return token{kind: kindBool, bits: uint64(code - msgpcode.False)}, err
	case msgpcode.Float:
		f, err := d.wire.DecodeFloat32()
		return token{kind: kindFloat32, bits: math.Float64bits(float64(f))}, err
	case msgpcode.Double:
		f, err := d.wire.DecodeFloat64()
		return token{kind: kindFloat64, bits: math.Float64bits(f)}, err
	}
	n, err := d.wire.DecodeInt64()
	if n < 0 && code == msgpcode.Uint64 {
		return token{kind: kindUint, bits: uint64(n)}, err
	}
	return token{kind: kindInt, bits: uint64(n)}, err
}

func (d *decoder) extension() (token, error) {
	id, n, err := d.wire.DecodeExtHeader()
	if err != nil {
		return token{}, err
	}
	t := token{kind: kind(id)}
	switch {
	case t.kind < kindJSON || int(t.kind) >= len(kindNames):
		return token{}, fmt.Errorf("unknown msgpack extension %d", id)
	case t.kind == kindQuoted:
		return d.quoted(n)
	}
	if t.data, err = d.body(n, nil); err != nil || t.kind != kindNilPointee {
		return t, err
	}
	if n != 1 || t.data[0] == 0 {
		return t, errors.New("malformed pointer to nil")
	}
	t.bits = uint64(t.data[0])
	return t, nil
}

// quoted reads the scalar that fills the next n bytes.
func (d *decoder) quoted(n int) (token, error) {
	start := d.offset()
	if start < len(d.data) && !msgpcode.IsExt(d.data[start]) {
		t, err := d.next()
		if err != nil || t.kind < kindList && d.offset()-start == n {
			t.quoted = true
			return t, err
		}
	}
	return token{}, errors.New("malformed quoted value")
}

// body takes the n bytes that a header announced.
func (d *decoder) body(n int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if n < 0 || n > d.unread.Len() {
		return nil, errTruncated
	}
	start := d.offset()
	_, err = d.unread.Seek(int64(n), io.SeekCurrent)
	return d.data[start : start+n : start+n], err
}

// announce accounts for the n items of a list or map header.
func (d *decoder) announce(n int, err error) (uint64, error) {
	if err != nil {
		return 0, err
	}
	if n < 0 || n > min(d.items, d.unread.Len()) {
		return 0, errTruncated
	}
	d.items -= n
	return uint64(n), nil
}
