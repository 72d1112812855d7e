package codec

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"time"
)

// ToJSON renders a stored value as encoding/json would render the value it was
// made from. What JSON cannot hold becomes a string: NaN, +Inf, -Inf, and a
// json.RawMessage or json.Number that is not valid. An empty slice or map that
// omitempty would drop is shown.
func ToJSON(data []byte) ([]byte, error) {
	d := newDecoder(data)
	defer d.release()
	out, err := d.appendJSON(make([]byte, 0, len(data)+len(data)/4))
	if err == nil {
		err = d.end()
	}
	if err != nil {
		return nil, at("value", err)
	}
	return out, nil
}

func (d *decoder) appendJSON(out []byte) ([]byte, error) {
	switch t, err := d.next(); {
	case err != nil:
		return nil, err
	case t.kind == kindList:
		return d.appendArray(out, t.len())
	case t.kind == kindMap:
		return d.appendObject(out, t.len())
	case t.quoted:
		text, err := appendScalar(nil, t)
		return appendString(out, text), err
	default:
		return appendScalar(out, t)
	}
}

func (d *decoder) appendArray(out []byte, n int) (_ []byte, err error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	out = append(out, '[')
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = d.appendJSON(out); err != nil {
			return nil, atIndex(i, err)
		}
	}
	d.leave()
	return append(out, ']'), nil
}

func (d *decoder) appendObject(out []byte, n int) ([]byte, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	out = append(out, '{')
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		key, err := d.key()
		if err != nil {
			return nil, err
		}
		if out, err = d.appendJSON(append(appendString(out, key), ':')); err != nil {
			return nil, atKey(string(key), err)
		}
	}
	d.leave()
	return append(out, '}'), nil
}

func appendScalar(out []byte, t token) ([]byte, error) {
	switch t.kind {
	case kindBool:
		return strconv.AppendBool(out, t.bits != 0), nil
	case kindInt:
		return strconv.AppendInt(out, int64(t.bits), 10), nil
	case kindUint:
		return strconv.AppendUint(out, t.bits, 10), nil
	case kindFloat32:
		f := math.Float64frombits(t.bits)
		return appendOrQuote(out, float32(f), nonFinite(f)), nil
	case kindFloat64:
		f := math.Float64frombits(t.bits)
		return appendOrQuote(out, f, nonFinite(f)), nil
	case kindString:
		return appendString(out, t.data), nil
	case kindBytes:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), t.data), '"'), nil
	case kindJSON:
		return appendOrQuote(out, json.RawMessage(t.data), t.data), nil
	case kindNumber:
		return appendOrQuote(out, json.Number(t.data), t.data), nil
	case kindTime:
		when, err := parseTime(t.data)
		return append(when.AppendFormat(append(out, '"'), time.RFC3339Nano), '"'), err
	default:
		return append(out, "null"...), nil
	}
}

// appendOrQuote appends the JSON of v or, if it has none, text as a string.
func appendOrQuote(out []byte, v any, text []byte) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		return appendString(out, text)
	}
	return append(out, data...)
}

// nonFinite names f if it is not a number that JSON can hold.
func nonFinite(f float64) []byte {
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		return nil
	}
	return strconv.AppendFloat(nil, f, 'g', -1, 64)
}

func appendString(out, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			escaped, _ := json.Marshal(string(text)) // A string always has JSON.
			return append(out, escaped...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}
