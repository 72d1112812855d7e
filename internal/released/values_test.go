package released

import (
	"context"
	"encoding/json"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// Embedded is exported so that its fields can be set when it is read.
type Embedded struct {
	Promoted string `json:"promoted"`
}

// encodings has a field for each way to store a value.
type encodings struct {
	Embedded
	Untagged bool
	Omitted  string             `json:"omitted,omitempty"`
	Text     string             `json:"text"`
	Ints     []int64            `json:"ints"`
	Unsigned uint64             `json:"unsigned"`
	Single   float32            `json:"single"`
	Double   float64            `json:"double"`
	Bytes    []byte             `json:"bytes"`
	Array    [2]uint8           `json:"array"`
	Lists    [][]string         `json:"lists"`
	ByNumber map[int]string     `json:"by_number"`
	ByText   map[netip.Addr]int `json:"by_text"`
	Address  netip.Addr         `json:"address"`
	Raw      json.RawMessage    `json:"raw"`
	Number   json.Number        `json:"number"`
	UTC      time.Time          `json:"utc"`
	Zoned    time.Time          `json:"zoned"`
	Duration time.Duration      `json:"duration"`
	Quoted   int                `json:"quoted,string"`
	Nil      *int               `json:"nil"`
	ToZero   *int               `json:"to_zero"`
	ToNil    **int              `json:"to_nil"`
	Any      []any              `json:"any"`
}

var everyEncoding = encodings{
	Embedded: Embedded{"up"}, Untagged: true, Text: "naïve \x00 <文> 🙂",
	Ints: []int64{0, -1, 127, -129, 1 << 16, 1 << 32, math.MinInt64}, Unsigned: math.MaxUint64, Single: 0.1, Double: -1e-300,
	Bytes: []byte{0, 255}, Array: [2]uint8{1, 2}, Lists: [][]string{nil, {}, {""}},
	ByNumber: map[int]string{-2: "a", 10: "b"}, ByText: map[netip.Addr]int{netip.IPv6Loopback(): 1}, Address: netip.MustParseAddr("192.0.2.1"),
	Raw: json.RawMessage(`{"z": 1,  "a": 2}`), Number: "12345678901234567890.50",
	UTC: time.Date(1969, 7, 20, 20, 17, 40, 123456789, time.UTC), Zoned: time.Date(2400, 2, 29, 1, 2, 3, 0, time.FixedZone("", 5*3600+45*60)),
	Duration: 90 * time.Second, Quoted: 42, ToZero: new(0), ToNil: new(*int),
	Any: []any{nil, true, "s", 1, 1.0, json.Number("1e3"), []any(nil), map[string]any(nil), []any{}, map[string]any{"k": []any{2}}},
}

var everyMessageField = []model.Message{
	{ID: "m1", Role: model.RoleSystem, Content: model.Content{{Type: model.BlockText, Text: "Be brief.", Cache: true}}},
	{ID: "m2", Role: model.RoleUser, Name: "ada", Content: model.Content{
		{Type: model.BlockImage, Data: []byte{1}, MIMEType: "image/png"}, {Type: model.BlockAudio, Data: []byte{2}, MIMEType: "audio/wav"},
		{Type: model.BlockVideo, Data: []byte{3}, MIMEType: "video/mp4"}, {Type: model.BlockFile, Data: []byte{4}, MIMEType: "application/pdf"},
	}},
	{
		ID: "m3", Role: model.RoleAssistant, Content: model.Content{{Type: model.BlockThinking, Text: "Hm."}},
		ToolCalls: []model.ToolCall{{ID: "c1", Name: "look", Args: json.RawMessage(`{"at":1}`)}, {ID: "c2", Name: "look", MalformedArgs: "{at"}},
		Usage:     &model.Usage{InputTokens: 3, OutputTokens: 2, CachedTokens: 1}, Stop: model.StopLength, Incomplete: true,
	},
	{ID: "m4", Role: model.RoleTool, Name: "look", ToolCallID: "c1", Status: model.StatusSuccess, Content: model.Text("Seen.")},
	{ID: "m5", Role: model.RoleTool, Name: "look", ToolCallID: "c2", Status: model.StatusError, Content: model.Text("No.")},
}

type valuesState struct {
	Encodings encodings         `json:"encodings"`
	Essay     string            `json:"essay"`
	Pages     state.Map[string] `json:"pages"`
	Chat      []model.Message   `json:"chat"`
	Hint      string            `json:"hint"`
	Total     int               `json:"total"`
}

var (
	encoded = state.Value[encodings]("encodings")
	essay   = state.Value[string]("essay")
	pages   = state.Reduce("pages", reducers.Patch[string]())
	chat    = state.Reduce("chat", reducers.Messages())
	hint    = state.Ephemeral[string]("hint")
	total   = state.Reduce("total", reducers.Sum[int]())

	// long is worth a patch.
	long   = strings.Repeat("The tide comes in, and the tide goes out. ", 8)
	labels = map[string]any{"team": "blue", "rank": 2, "share": 0.5, "open": true, "none": nil, "more": map[string]any{"tags": []any{"a", 1}}}
)

func valuesGraph(t *testing.T, saver checkpoint.Saver, w *work) *graph.App[valuesState] {
	g := graph.New[valuesState](encoded, essay, pages, chat, hint, total)
	last := graph.Start
	step := func(name string, writes ...state.Write) {
		g.AddNode(name, func(context.Context, valuesState) (graph.Command, error) {
			w.did(name)
			return graph.Update(writes...), nil
		})
		g.AddEdge(last, name)
		last = name
	}
	draft := func(id string) model.Message {
		return model.Message{ID: id, Role: model.RoleUser, Content: model.Text("draft")}
	}
	// So large a value makes a snapshot of the checkpoint that replaces it.
	step("swell", essay.Write(strings.Repeat("x", 40<<10)))
	step("set", encoded.Write(everyEncoding), essay.Write(long), hint.Write("brief"), total.Write(5),
		pages.Write(map[string]*string{"edited": &long, "deleted": new("gone")}), chat.Write([]model.Message{draft("m0"), draft("m1")}))
	step("edit", essay.Write("First, "+long+"Fin."), total.Write(2),
		pages.Write(map[string]*string{"edited": new(long + "More."), "deleted": nil, "added": new("new")}), chat.Write(everyMessageField))
	step("remove", chat.Write([]model.Message{reducers.RemoveMessage("m0")}))
	step("finish", total.Write(1))
	return compile(t, g, graph.Config{Name: "values", Checkpointer: saver, PauseBefore: []string{"finish"}})
}

func writeValues(t *testing.T, saver checkpoint.Saver) {
	result, err := valuesGraph(t, saver, &work{}).Invoke(t.Context(), graph.Update(total.Overwrite(100)), graph.Thread("values"), graph.Metadata(labels))
	require.NoError(t, err)
	require.True(t, result.Paused)
}

func resumeValues(t *testing.T, _ format, saver checkpoint.Saver) {
	var w work
	result, err := valuesGraph(t, saver, &w).Resume(t.Context(), "values")
	require.NoError(t, err)
	assert.Equal(t, []string{"finish"}, w.sorted())

	got, want := result.State, everyEncoding
	// A zone is a pointer, which can be the machine's own.
	assert.Equal(t, "2400-02-29T01:02:03+05:45", got.Encodings.Zoned.Format(time.RFC3339Nano))
	want.Zoned = got.Encodings.Zoned
	assert.Equal(t, want, got.Encodings)
	assert.Equal(t, "First, "+long+"Fin.", got.Essay)
	assert.JSONEq(t, `{"added": "new", "edited": "`+long+`More."}`, string(encode(t, got.Pages)))
	assert.Equal(t, everyMessageField, got.Chat)
	assert.Empty(t, got.Hint)
	assert.Equal(t, 108, got.Total)
}
