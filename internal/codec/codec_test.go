package codec_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

func TestValuesComeBackAndRenderAsJSON(t *testing.T) {
	t.Run("typed", rapid.MakeCheck(faithful(rapid.Make[plain]())))
	t.Run("any", rapid.MakeCheck(faithful(jsonValues(3))))
	t.Run("marshalers and embedding", rapid.MakeCheck(faithful(rapid.SampledFrom([]rich{sample(), {}}))))
}

func faithful[T any](values *rapid.Generator[T]) func(*rapid.T) {
	return func(t *rapid.T) {
		v := values.Draw(t, "value")
		require.Equal(t, v, roundTrip(t, v))
		require.Equal(t, stdJSON(t, v), toJSON(t, v)) //nolint:testifylint // Key order counts.
	}
}

func TestNilAndEmptyStayApart(t *testing.T) {
	type sparse struct {
		*Stamp

		List  []int           `json:"list,omitempty"`
		Map   map[string]int  `json:"map,omitempty"`
		Bytes []byte          `json:"bytes,omitempty"`
		Raw   json.RawMessage `json:"raw,omitempty"`
		Ptr   *[]int          `json:"ptr,omitempty"`
		Twice **int           `json:"twice,omitempty"`
		Any   *any            `json:"any,omitempty"`
	}
	assert.Equal(t, "{}", toJSON(t, sparse{}))
	survives(t,
		sparse{},
		sparse{Stamp: &Stamp{}, List: []int{}, Map: map[string]int{}, Bytes: []byte{}, Raw: json.RawMessage{}},
		sparse{Ptr: new([]int), Twice: new(*int), Any: new(any)},
	)
	survives(t, new(**int), new(new(*int)))
}

func TestWhatJSONCannotHold(t *testing.T) {
	survives(t, "\xff\xfe")
	survives(t, json.RawMessage(`{"cut`), json.RawMessage(" [ 1 ]\n"))
	survives(t, math.Inf(1), math.Inf(-1))
	assert.True(t, math.IsNaN(roundTrip(t, math.NaN())))

	type signed struct {
		F float64 `json:"f,omitempty"`
	}
	assert.True(t, math.Signbit(roundTrip(t, signed{math.Copysign(0, -1)}).F))

	assert.JSONEq(t, `["NaN","+Inf","-Inf"]`, toJSON(t, []float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
	assert.JSONEq(t, `"{\"cut"`, toJSON(t, json.RawMessage(`{"cut`)))
}

func TestTimesKeepTheirZone(t *testing.T) {
	now := time.Now().Round(0)
	survives(t, time.Time{}, now, now.UTC(), now.In(time.FixedZone("", 61)), time.Date(12000, 1, 1, 0, 0, 0, 1, time.UTC))
}

func TestUnmarshalReplaces(t *testing.T) {
	shared := map[string]int{"old": 1}
	into := shared
	require.NoError(t, codec.Unmarshal(marshal(t, map[string]int{"new": 2}), &into))
	assert.Equal(t, map[string]int{"new": 2}, into)
	assert.Equal(t, map[string]int{"old": 1}, shared)

	m := message()
	require.NoError(t, codec.Unmarshal(marshal(t, map[string]string{"name": "n"}), &m))
	assert.Equal(t, model.Message{Name: "n"}, m)

	twice := codec.JoinMap([]string{"content", "content"}, [][]byte{marshal(t, model.Text("a")), marshal[any](t, nil)})
	require.NoError(t, codec.Unmarshal(twice, &m))
	assert.Zero(t, m)

	list := roundTrip(t, make([]int16, 3))
	assert.Len(t, list, cap(list))
}

func TestAppend(t *testing.T) {
	v := rapid.Make[plain]().Example(1)
	data, err := codec.Append([]byte("head"), &v)
	require.NoError(t, err)
	assert.Equal(t, append([]byte("head"), marshal(t, v)...), data)
}

func TestLargeResultIsNotPooled(t *testing.T) {
	first := marshal(t, make([]byte, 1<<20))
	marshal(t, "overwrite")
	assert.Equal(t, marshal(t, make([]byte, 1<<20)), first)
}

func TestStoredFormat(t *testing.T) {
	var generic any
	require.NoError(t, msgpack.Unmarshal(marshal(t, model.User("hi")), &generic))
	assert.Equal(t, map[string]any{"type": "human", "content": []any{map[string]any{"type": "text", "text": "hi"}}}, generic)

	type quoted struct {
		N int `json:"n,string"`
	}
	for want, data := range map[string][]byte{
		"d5107b7d":                             marshal(t, json.RawMessage("{}")),
		"d41131":                               marshal(t, json.Number("1")),
		"c70c12000000000000000100000002":       marshal(t, time.Unix(1, 2).UTC()),
		"d8120000000000000001000000020000003c": marshal(t, time.Unix(1, 2).In(time.FixedZone("", 60))),
		"81a16ed41307":                         marshal(t, quoted{7}),
		"d41401":                               marshal(t, new(*int)),
		"92c70015c70016":                       marshal(t, []any{[]any(nil), map[string]any(nil)}),
	} {
		assert.Equal(t, want, hex.EncodeToString(data))
	}
}

func TestSplitAndJoin(t *testing.T) {
	values := jsonValues(2)
	t.Run("list", rapid.MakeCheck(func(t *rapid.T) {
		list := rapid.SliceOfN(values, 0, 20).Draw(t, "list")
		data := marshal(t, list)
		items, err := codec.SplitList(data)
		require.NoError(t, err)
		require.Len(t, items, len(list))
		for i, item := range items {
			require.Equal(t, marshal(t, list[i]), item)
		}
		require.Equal(t, data, codec.JoinList(items))
	}))
	t.Run("map", rapid.MakeCheck(func(t *rapid.T) {
		m := rapid.MapOfN(rapid.String(), values, 0, 20).Draw(t, "map")
		data := marshal(t, state.MapOf(m))
		require.Equal(t, marshal(t, m), data)
		roundTrip(t, state.MapOf(m))
		keys, stored, err := codec.SplitMap(data)
		require.NoError(t, err)
		require.Len(t, keys, len(m))
		for i, key := range keys {
			require.Equal(t, marshal(t, m[key]), stored[i])
		}
		require.Equal(t, data, codec.JoinMap(keys, stored))
	}))
	t.Run("nil has no parts", func(t *testing.T) {
		items, err := codec.SplitList(marshal(t, []int(nil)))
		require.NoError(t, err)
		assert.Empty(t, items)
		keys, _, err := codec.SplitMap(marshal(t, map[string]int(nil)))
		require.NoError(t, err)
		assert.Empty(t, keys)
	})
	t.Run("other kinds", func(t *testing.T) {
		_, err := codec.SplitList(marshal(t, "text"))
		require.EqualError(t, err, "stored string is not a list")
		_, _, err = codec.SplitMap(marshal(t, []int{}))
		require.EqualError(t, err, "stored list is not a map")
	})
}

func BenchmarkMessage(b *testing.B) {
	m := message()
	data := marshal(b, m)
	buffer := make([]byte, 0, len(data))
	for _, op := range []struct {
		name string
		run  func() error
	}{
		{"Marshal", func() error { _, err := codec.Marshal(&m); return err }},
		{"Append", func() error { _, err := codec.Append(buffer, &m); return err }},
		{"Unmarshal", func() error { return codec.Unmarshal(data, &m) }},
		{"ToJSON", func() error { _, err := codec.ToJSON(data); return err }},
	} {
		b.Run(op.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := op.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
