package codec_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

// TestMain makes the property tests repeatable. Set RAPID_SEED to vary them.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	m.Run()
}

// plain has only what rapid.Make can draw.
type plain struct {
	Bool    bool
	Int8    int8    `json:"i8,omitempty"`
	Int     int     `json:"int"`
	Uint    uint64  `json:"uint,omitzero"`
	Float32 float32 `json:"f32"`
	Float   float64 `json:"f64"`
	Text    string  `json:"<text>"`
	Dash    string  `json:"-,"` //nolint:staticcheck // The name "-" is meant.
	Quoted  int64   `json:"quoted,string"`
	QText   *string `json:",string"`
	Bytes   []byte
	Array   [2]byte
	List    []*int16
	Twice   **bool
	ByName  map[string][]string
	ByInt   map[int8]bool
	ByUint  map[uint32]struct{ A, B int }
}

type Stamp struct {
	By string `json:"by,omitempty"`
}

type origin struct {
	Source string `json:"source"`
}

type rich struct {
	origin
	*Stamp

	When    time.Time       `json:"when,omitzero"`
	Raw     json.RawMessage `json:"raw"`
	Number  json.Number     `json:"number"`
	Big     *big.Int        `json:"big"`
	Addr    netip.Addr      `json:"addr"`
	ByAddr  map[netip.Addr]int
	Point   point
	Files   state.Map[*Stamp]
	Message model.Message
	Extra   any
	Next    *rich    `json:"next,omitempty"`
	Skipped chan int `json:"-"`
}

// point hides its data behind marshalers with pointer receivers.
type point struct{ x, y int }

func (p *point) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "[%d, %d]", p.x, p.y), nil }

func (p *point) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &[]*int{&p.x, &p.y}) }

func sample() rich {
	addr := netip.MustParseAddr("192.0.2.1")
	return rich{
		origin:  origin{"test"},
		Stamp:   &Stamp{By: "me"},
		When:    time.Date(2026, 1, 2, 3, 4, 5, 6, time.FixedZone("", -(2*60+17)*60)),
		Raw:     json.RawMessage(`{ "b": 1, "a": "<" }`),
		Number:  "9007199254740993",
		Big:     new(big.Int).Lsh(big.NewInt(1), 100),
		Addr:    addr,
		ByAddr:  map[netip.Addr]int{addr: 1, addr.Next(): 2},
		Point:   point{3, 4},
		Files:   state.MapOf(map[string]*Stamp{"b": {By: "x"}, "a": nil}),
		Message: model.Assistant("hi", model.ToolCall{ID: "1", Name: "ls", Args: json.RawMessage(`{}`)}),
		Extra:   map[string]any{"n": 1, "list": []any{1.5, "s", nil, true}},
		Next:    &rich{},
	}
}

func message() model.Message {
	m := model.Assistant(strings.Repeat("sixteen letters ", 64))
	m.ID = "0198c1de-7a44-7c3e-9d55-3f1b2a6e8c01"
	return m
}

func jsonValues(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, true, false, []any(nil), map[string]any(nil), json.Number("1e400")}),
		rapid.String().AsAny(),
		rapid.Int().AsAny(),
		rapid.Float64().AsAny(),
	}
	if depth > 0 {
		inner := jsonValues(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func marshal[T any](t require.TestingT, v T) []byte {
	data, err := codec.Marshal(&v)
	require.NoError(t, err)
	return data
}

// roundTrip also wipes the stored bytes, which exposes a result that aliases them.
func roundTrip[T any](t require.TestingT, v T) (back T) {
	data := marshal(t, v)
	require.NoError(t, codec.Unmarshal(data, &back))
	require.Equal(t, data, marshal(t, back))
	clear(data)
	return back
}

func survives[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, v := range values {
		require.Equal(t, v, roundTrip(t, v))
	}
}

func toJSON[T any](t require.TestingT, v T) string {
	out, err := codec.ToJSON(marshal(t, v))
	require.NoError(t, err)
	return string(out)
}

func stdJSON[T any](t require.TestingT, v T) string {
	out, err := json.Marshal(&v)
	require.NoError(t, err)
	return string(out)
}
