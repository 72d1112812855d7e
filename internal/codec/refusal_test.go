package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/big"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

type (
	item   struct{ conn io.Closer }
	Review struct{ Items []item }

	writeOnly     int
	writeOnlyText int
	failing       int
	sameText      int

	dated struct {
		time.Time

		Note string
	}
	// ownDated embeds a marshaler but has its own.
	ownDated dated

	shadowing struct {
		Stamp

		Author string `json:"by"`
	}
	Loop     struct{ *Loop }
	nested   []nested
	endless  *endless
	oversize struct {
		Buffer [1 << 20]byte `json:"buffer,omitzero"`
	}
)

var errBroken = errors.New("broken")

func (writeOnly) MarshalJSON() ([]byte, error)     { return nil, nil }
func (writeOnlyText) MarshalText() ([]byte, error) { return nil, nil }
func (*failing) MarshalJSON() ([]byte, error)      { return nil, errBroken }
func (*failing) UnmarshalJSON([]byte) error        { panic("broken") }
func (*sameText) MarshalText() ([]byte, error)     { return []byte("k"), nil }
func (*sameText) UnmarshalText([]byte) error       { return nil }
func (o *ownDated) MarshalJSON() ([]byte, error)   { return json.Marshal([]any{o.Time, o.Note}) }
func (o *ownDated) UnmarshalJSON(b []byte) error   { return json.Unmarshal(b, &[]any{&o.Time, &o.Note}) }

func TestCheck(t *testing.T) {
	for want, v := range map[string]any{
		"Review.Items[].conn: unexported field":  Review{Items: []item{{conn: nil}}},
		"value.Err: interface error":             struct{ Err error }{},
		"value[]: chan int cannot":               map[string]chan int{},
		"Map[]: func() cannot":                   state.Map[func()]{},
		"complex128 cannot":                      1i,
		"map key float64":                        map[float64]int{},
		"add UnmarshalJSON":                      writeOnly(0),
		"add UnmarshalText":                      map[writeOnlyText]int{},
		"dated.Note: would be lost":              dated{},
		`shadowing.Author: shares the name "by"`: shadowing{},
		"Loop.Loop: a struct that embeds itself": Loop{},
		"value.origin: an embedded pointer":      struct{ *origin }{},
	} {
		require.ErrorContains(t, codec.Check(reflect.TypeOf(v)), want)
	}
	for _, v := range []any{rich{}, nested{}, endless(nil), ownDated{}, struct{ time.Time }{}, model.Content{}} {
		require.NoError(t, codec.Check(reflect.TypeOf(v)))
	}
}

func TestMarshalRefuses(t *testing.T) {
	cyclicMap := map[string]any{}
	cyclicMap["self"] = cyclicMap
	cyclicStruct := &rich{}
	cyclicStruct.Next = cyclicStruct
	var cyclicPointer endless
	cyclicPointer = &cyclicPointer

	for _, c := range []struct {
		want string
		v    any
	}{
		{`rich.Extra["a"][1]: int64 in an any`, &rich{Extra: map[string]any{"a": []any{1, int64(2)}}}},
		{"cyclic", &cyclicMap},
		{"cyclic", cyclicStruct},
		{"cyclic", &cyclicPointer},
		{"failing.MarshalJSON: broken", new(failing)},
		{"two keys", &map[sameText]int{1: 1, 2: 2}},
		{"too much memory", new(make([]oversize, 20))},
		{"non-nil pointer", 1},
		{"non-nil pointer", nil},
	} {
		_, err := codec.Marshal(c.v)
		require.ErrorContains(t, err, c.want)
		assert.Less(t, len(err.Error()), 400)
	}
	_, err := codec.Marshal(new(failing))
	require.ErrorIs(t, err, errBroken)
}

func TestUnmarshalRefuses(t *testing.T) {
	type object = map[string]any
	for _, c := range []struct {
		want string
		data []byte
		into any
	}{
		{"Message.Content[0].gone: unknown stored field", marshal(t, object{"content": []any{object{"gone": 1}}}), new(model.Message)},
		{"value[1]: stored 300 overflows int8", marshal(t, []int{1, 300}), new([]int8)},
		{"stored -1 overflows uint", marshal(t, -1), new(uint)},
		{"overflows int64", marshal(t, uint64(math.MaxUint64)), new(int64)},
		{"overflows int", marshal(t, uint64(math.MaxUint64)), new(any)},
		{`value["300"]: `, marshal(t, map[int]int{300: 1}), new(map[int8]int)},
		{"stored float does not fit int", marshal(t, 1.0), new(int)},
		{"does not fit float32 exactly", marshal(t, 0.1), new(float32)},
		{"stored bytes does not fit string", marshal(t, []byte("x")), new(string)},
		{"stored nil does not fit bool", marshal[any](t, nil), new(bool)},
		{"stored time does not fit an any", marshal(t, time.Time{}), new(any)},
		{"list of 1 items", marshal(t, []int{1}), new([2]int)},
		{"1 trailing bytes", append(marshal(t, 1), 0), new(int)},
		{"UnmarshalJSON: panic: broken", marshal(t, big.NewInt(1)), new(failing)},
		{"invalid JSON", marshal(t, json.RawMessage("{")), new(point)},
		{"levels deep", marshal(t, 1), new(endless)},
	} {
		require.ErrorContains(t, codec.Unmarshal(c.data, c.into), c.want)
		assert.True(t, reflect.ValueOf(c.into).Elem().IsZero(), c.want)
	}
}

func TestEveryTruncationFails(t *testing.T) {
	data := marshal(t, sample())
	for n := range data {
		require.ErrorContains(t, codec.Unmarshal(data[:n], new(rich)), "cut short")
		_, err := codec.ToJSON(data[:n])
		require.Error(t, err)
		_, _, err = codec.SplitMap(data[:n])
		require.Error(t, err)
	}
}

func TestDepthLimit(t *testing.T) {
	deepest := nested{}
	for range 999 {
		deepest = nested{deepest}
	}
	survives(t, deepest)
	toJSON(t, deepest)

	_, err := codec.Marshal(&nested{deepest})
	require.ErrorContains(t, err, "1000 levels")
	data := codec.JoinList([][]byte{marshal(t, deepest)})
	require.ErrorContains(t, codec.Unmarshal(data, new(nested)), "1000 levels")
	require.ErrorContains(t, codec.Unmarshal(data, new(any)), "1000 levels")
	_, err = codec.ToJSON(data)
	require.ErrorContains(t, err, "1000 levels")
}

func TestHeadersCannotDemandMemory(t *testing.T) {
	emptyStructs := append([]byte{0xdc, 0x10, 0}, bytes.Repeat([]byte{0x80}, 0x1000)...)
	for name, c := range map[string]struct {
		data []byte
		into any
	}{
		"long list":     {[]byte{0xdd, 1, 0, 0, 0}, new(any)},
		"long map":      {[]byte{0xdf, 1, 0, 0, 0}, new(map[string]int)},
		"long string":   {[]byte{0xdb, 0x7f, 0, 0, 0}, new(string)},
		"nested claims": {bytes.Repeat([]byte{0xdc, 0x20, 0}, 5000), new(any)},
		"large structs": {emptyStructs, new([]oversize)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := codec.Unmarshal(c.data, c.into)
		runtime.ReadMemStats(&after)
		require.Error(t, err, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), name)
	}
	require.ErrorContains(t, codec.Unmarshal(emptyStructs, new([]*oversize)), "too much memory")
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(marshal(f, sample()))
	f.Add(marshal(f, plain{QText: new("q"), Twice: new(*bool), ByInt: map[int8]bool{1: true}}))
	f.Add(marshal(f, jsonValues(3).Example(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		out, err := codec.ToJSON(data)
		require.True(t, err != nil || json.Valid(out), "%s", out)
		_, _ = codec.SplitList(data)
		_, _, _ = codec.SplitMap(data)
		stable[rich](t, data)
		stable[plain](t, data)
		stable[any](t, data)
	})
}

// stable checks that whatever can be read can be stored again.
func stable[T any](t *testing.T, data []byte) {
	t.Helper()
	var v T
	if codec.Unmarshal(data, &v) == nil {
		roundTrip(t, v)
	}
}
