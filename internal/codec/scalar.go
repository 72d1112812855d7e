package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
)

func encodeBool(e *encoder, v reflect.Value) error { return e.EncodeBool(v.Bool()) }

func decodeBool(_ *decoder, t token, v reflect.Value) error {
	if t.kind != kindBool {
		return mismatch(t, v)
	}
	v.SetBool(t.bits != 0)
	return nil
}

func encodeInt(e *encoder, v reflect.Value) error { return e.EncodeInt(v.Int()) }

func decodeInt(_ *decoder, t token, v reflect.Value) error {
	switch {
	case t.kind != kindInt && t.kind != kindUint:
		return mismatch(t, v)
	case t.kind == kindUint || v.OverflowInt(int64(t.bits)):
		return overflow(t, v.Type())
	}
	v.SetInt(int64(t.bits))
	return nil
}

func encodeUint(e *encoder, v reflect.Value) error { return e.EncodeUint(v.Uint()) }

func decodeUint(_ *decoder, t token, v reflect.Value) error {
	switch {
	case t.kind != kindInt && t.kind != kindUint:
		return mismatch(t, v)
	case t.kind == kindInt && int64(t.bits) < 0 || v.OverflowUint(t.bits):
		return overflow(t, v.Type())
	}
	v.SetUint(t.bits)
	return nil
}

func overflow(t token, into reflect.Type) error {
	if t.kind == kindUint {
		return fmt.Errorf("stored %d overflows %s", t.bits, into)
	}
	return fmt.Errorf("stored %d overflows %s", int64(t.bits), into)
}

func encodeFloat(e *encoder, v reflect.Value) error {
	if v.Kind() == reflect.Float32 {
		return e.EncodeFloat32(float32(v.Float()))
	}
	return e.EncodeFloat64(v.Float())
}

func decodeFloat(_ *decoder, t token, v reflect.Value) error {
	if t.kind != kindFloat32 && t.kind != kindFloat64 {
		return mismatch(t, v)
	}
	f := math.Float64frombits(t.bits)
	v.SetFloat(f)
	if v.Float() != f && !math.IsNaN(f) {
		return fmt.Errorf("stored %v does not fit %s exactly", f, v.Type())
	}
	return nil
}

func encodeString(e *encoder, v reflect.Value) error { return e.EncodeString(v.String()) }

func decodeString(_ *decoder, t token, v reflect.Value) error { return setString(t, kindString, v) }

func encodeNumber(e *encoder, v reflect.Value) error {
	return e.extension(kindNumber, []byte(v.String()))
}

func decodeNumber(_ *decoder, t token, v reflect.Value) error { return setString(t, kindNumber, v) }

func setString(t token, want kind, v reflect.Value) error {
	if t.kind != want {
		return mismatch(t, v)
	}
	v.SetString(string(t.data))
	return nil
}

func encodeBytes(e *encoder, v reflect.Value) error { return e.EncodeBytes(v.Bytes()) }

func decodeBytes(d *decoder, t token, v reflect.Value) error {
	if d.share && t.kind == kindBytes {
		v.SetBytes(t.data)
		return nil
	}
	return setBytes(t, kindBytes, v)
}

func encodeRawJSON(e *encoder, v reflect.Value) error {
	if v.IsNil() {
		return e.EncodeNil()
	}
	return e.extension(kindJSON, v.Bytes())
}

func decodeRawJSON(_ *decoder, t token, v reflect.Value) error { return setBytes(t, kindJSON, v) }

func setBytes(t token, want kind, v reflect.Value) error {
	if t.kind != want && t.kind != kindNil {
		return mismatch(t, v)
	}
	v.SetBytes(bytes.Clone(t.data))
	return nil
}

// The sizes of a stored time. Msgpack's own timestamp has no room for an offset.
const (
	utcTimeSize   = 8 + 4
	zonedTimeSize = utcTimeSize + 4
)

func encodeTime(e *encoder, v reflect.Value) error {
	when := v.Addr().Interface().(*time.Time)
	body := make([]byte, 0, zonedTimeSize)
	body = binary.BigEndian.AppendUint64(body, uint64(when.Unix()))
	body = binary.BigEndian.AppendUint32(body, uint32(when.Nanosecond()))
	if when.Location() != time.UTC {
		_, offset := when.Zone()
		body = binary.BigEndian.AppendUint32(body, uint32(offset))
	}
	return e.extension(kindTime, body)
}

func decodeTime(_ *decoder, t token, v reflect.Value) (err error) {
	if t.kind != kindTime {
		return mismatch(t, v)
	}
	*v.Addr().Interface().(*time.Time), err = parseTime(t.data)
	return err
}

// parseTime, like time.Parse, prefers the local zone if it has the offset.
func parseTime(body []byte) (time.Time, error) {
	if len(body) != utcTimeSize && len(body) != zonedTimeSize || binary.BigEndian.Uint32(body[8:]) >= 1e9 {
		return time.Time{}, errors.New("malformed time")
	}
	when := time.Unix(int64(binary.BigEndian.Uint64(body)), int64(binary.BigEndian.Uint32(body[8:])))
	if len(body) == utcTimeSize {
		return when.UTC(), nil
	}
	offset := int(int32(binary.BigEndian.Uint32(body[utcTimeSize:])))
	if _, local := when.Zone(); local == offset {
		return when, nil
	}
	return when.In(time.FixedZone("", offset)), nil
}
