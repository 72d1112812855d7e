package codec

import (
	"errors"
	"math"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// maxScratch is the largest buffer worth keeping in the pool.
const maxScratch = 256 << 10

// sink is a writer that appends. It never fails.
type sink []byte

func (s *sink) Write(p []byte) (int, error) {
	*s = append(*s, p...)
	return len(p), nil
}

func (s *sink) WriteByte(b byte) error {
	*s = append(*s, b)
	return nil
}

type encoder struct {
	*msgpack.Encoder

	out     sink
	scratch []byte
	depth   int
	memory  uint64 // what decoding the output will allocate
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.Encoder = msgpack.NewEncoder(&e.out)
	return e
}}

func newEncoder() *encoder { return encoders.Get().(*encoder) }

func (e *encoder) release() {
	e.out, e.depth, e.memory = nil, 0, 0
	encoders.Put(e)
}

func (e *encoder) appendValue(dst []byte, pointer any) ([]byte, error) {
	v, p, err := pointee(pointer)
	if err != nil {
		return nil, err
	}
	e.out = dst
	err = p.encode(e, v)
	switch size := len(e.out) - len(dst); {
	case err != nil:
	case uint64(size) > math.MaxUint32:
		err = errors.New("larger than 4 GiB")
	case e.memory > memoryLimit(size):
		err = errTooSparse
	default:
		return e.out, nil
	}
	return nil, rooted(v.Type(), err)
}

// enter goes one level deeper; leave undoes it.
func (e *encoder) enter() error {
	if e.depth++; e.depth > maxDepth {
		return errTooDeep
	}
	return nil
}

func (e *encoder) leave() { e.depth-- }

// reserve mirrors the decoder's method of that name.
func (e *encoder) reserve(n int, size uintptr) { e.memory += uint64(n) * uint64(size) }

func (e *encoder) openList(n int) error {
	if err := e.enter(); err != nil {
		return err
	}
	return e.EncodeArrayLen(n)
}

func (e *encoder) openMap(n int) error {
	if err := e.enter(); err != nil {
		return err
	}
	return e.EncodeMapLen(n)
}

func (e *encoder) extension(k kind, body []byte) error {
	err := e.EncodeExtHeader(int8(k), len(body))
	e.out = append(e.out, body...)
	return err
}

// entry writes the key of a map entry, then its value by calling encode.
func (e *encoder) entry(key string, encode func() error) error {
	if err := e.EncodeString(key); err != nil {
		return err
	}
	if err := encode(); err != nil {
		return atKey(key, err)
	}
	return nil
}
