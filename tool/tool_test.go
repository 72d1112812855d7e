package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

type readArgs struct {
	Path  string `json:"path" jsonschema:"Such as /a/<name> & so on"`
	Limit int    `json:"limit,omitempty"`
}

// echo returns a tool whose result is the arguments that its function got.
func echo[In any](opts ...tool.Option) *tool.Tool {
	return tool.New("echo", "", func(_ context.Context, in In) (In, error) { return in, nil }, opts...)
}

func rawEcho(schema string, opts ...tool.Option) *tool.Tool {
	return tool.FromSchema(model.ToolSpec{Name: "echo", Parameters: json.RawMessage(schema)},
		func(_ context.Context, args json.RawMessage) (model.Content, error) {
			return model.Text(string(args)), nil
		}, opts...)
}

func call(t *tool.Tool, args string) (string, error) {
	content, err := t.Call(context.Background(), model.ToolCall{ID: "call-1", Args: json.RawMessage(args)})
	return model.Message{Content: content}.Text(), err
}

func TestInferredSchemaIsCompactAndInFieldOrder(t *testing.T) {
	type args struct {
		readArgs
		Small  int8             `json:"small"`
		Count  *uint16          `json:"count,omitzero"`
		Tags   []string         `json:"tags,omitempty"`
		Any    any              `json:"any,omitempty"`
		Loose  map[string]any   `json:"loose,omitempty"`
		Scores map[string]*bool `json:"scores,omitempty"`
		Hidden io.Reader        `json:"-"`
	}
	const want = `{"type":"object","properties":{` +
		`"path":{"type":"string","description":"Such as /a/<name> & so on"},"limit":{"type":"integer"},` +
		`"small":{"type":"integer"},"count":{"type":"integer","minimum":0},` +
		`"tags":{"type":"array","items":{"type":"string"}},"any":{},"loose":{"type":"object"},` +
		`"scores":{"type":"object","additionalProperties":{"type":"boolean"}}},"required":["path","small"]}`
	for range 20 {
		require.Equal(t, want, string(echo[args]().Spec().Parameters))
	}
	assert.Equal(t, `{"type":"object","properties":{}}`, string(echo[struct{}]().Spec().Parameters))
}

func TestTypesThatDecodeThemselves(t *testing.T) {
	type args struct {
		When  time.Time       `json:"when"`
		Addr  netip.Addr      `json:"addr"`
		Big   *big.Int        `json:"big"`
		Exact json.Number     `json:"exact"`
		Raw   json.RawMessage `json:"raw"`
		Data  []byte          `json:"data"`
	}
	const sent = `{"when":"2025-01-02T03:04:05Z","addr":"192.0.2.1","big":123456789012345678901234567890,"exact":1.50,"raw":{"a":[1]},"data":"aGk="}`
	got, err := call(echo[args](), sent)
	require.NoError(t, err)
	assert.Equal(t, sent, got)

	_, err = call(echo[args](), strings.Replace(sent, "2025-01-02T03:04:05Z", "tomorrow", 1))
	assert.ErrorAs(t, err, new(*tool.ArgumentError))
	assert.ErrorContains(t, err, "tomorrow")
}

func TestMistakesInADefinition(t *testing.T) {
	type tree struct{ Children []tree }
	type quoted struct {
		N int `json:"n,string"`
	}
	type named struct {
		readArgs `json:"inner"`
	}
	ok := func(context.Context, struct{}) (string, error) { return "", nil }
	for want, broken := range map[string]*tool.Tool{
		"not made by New":         nil,
		"the name must be":        tool.New("read file", "", ok),
		"the function is nil":     tool.New[struct{}, string]("a", "", nil),
		"a struct, not string":    echo[string](),
		"cycle":                   echo[tree](),
		"chan int":                echo[struct{ C chan int }](),
		"decoded into io.Reader":  echo[struct{ R io.Reader }](),
		`"string" option`:         echo[quoted](),
		"can be embedded":         echo[named](),
		"Reads takes string":      echo[readArgs](tool.Reads(func(s string) string { return s })),
		"given to Writes is nil":  echo[readArgs](tool.Writes[readArgs](nil)),
		`default "x" does not`:    echo[readArgs](tool.Refine(func(s *jsonschema.Schema) { s.Properties["limit"].Default = []byte(`"x"`) })),
		"unexpected end of JSON":  rawEcho(`{`),
		"must be a JSON object":   rawEcho(`true`),
		`type must be "object"`:   rawEcho(`{"type":"array"}`),
		`unknown type "int"`:      rawEcho(`{"properties":{"n":{"type":"int"}}}`),
		"error parsing regexp":    rawEcho(`{"properties":{"s":{"pattern":"("}}}`),
		"refers to itself":        rawEcho(`{"anyOf":[{"$ref":"#"}]}`),
		"remote schemas":          rawEcho(`{"$ref":"https://example.invalid/schema"}`),
		"not a JSON pointer":      rawEcho(`{"$ref":"#a","$defs":{"a":{"$anchor":"a"}}}`),
		"only to an inferred one": rawEcho(`{}`, tool.Refine(func(*jsonschema.Schema) {})),
	} {
		t.Run(want, func(t *testing.T) {
			require.ErrorContains(t, broken.Err(), want)
			_, err := call(broken, `{}`)
			require.ErrorContains(t, err, want)
			assert.True(t, tool.IsFatal(err), "no model can mend it")
		})
	}
}

func TestResults(t *testing.T) {
	result := func(out any, err error) (model.Content, error) {
		return tool.New("a", "", func(context.Context, struct{}) (any, error) { return out, err }).Call(t.Context(), model.ToolCall{})
	}
	image := model.Content{{Type: model.BlockImage, Data: []byte{1}}}
	for _, c := range []struct {
		out  any
		want model.Content
	}{
		{`say "hi"`, model.Text(`say "hi"`)},
		{image, image},
		{[]string{"a<b"}, model.Text(`["a<b"]`)},
		{nil, model.Text("null")},
	} {
		got, err := result(c.out, nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}

	_, err := result(math.NaN(), nil)
	require.ErrorContains(t, err, "the tool ran")
	_, err = result("", io.EOF)
	assert.Same(t, io.EOF, err)
}

func TestFatal(t *testing.T) {
	err := fmt.Errorf("saving: %w", tool.Fatal(io.EOF))
	assert.True(t, tool.IsFatal(err))
	assert.False(t, tool.IsFatal(errors.New("plain")))
	require.ErrorIs(t, err, io.EOF)
	require.EqualError(t, err, "saving: EOF")
	assert.NoError(t, tool.Fatal(nil))
}

func TestCallID(t *testing.T) {
	got, err := call(tool.New("id", "", func(ctx context.Context, _ struct{}) (string, error) { return tool.CallID(ctx), nil }), "")
	require.NoError(t, err)
	assert.Equal(t, "call-1", got)
	assert.Empty(t, tool.CallID(t.Context()))
}

func TestReturnDirect(t *testing.T) {
	assert.False(t, echo[readArgs]().ReturnsDirect())
	assert.True(t, echo[readArgs](tool.ReturnDirect()).ReturnsDirect())
}

func TestTouches(t *testing.T) {
	both := echo[readArgs](
		tool.Reads(func(in readArgs) string { return in.Path }),
		tool.Writes(func(in readArgs) string { return strings.Repeat(in.Path, in.Limit) }))
	raw := echo[readArgs](tool.Reads(func(args json.RawMessage) string { return string(args) }))
	for _, c := range []struct {
		tool           *tool.Tool
		args, resource string
		writes         bool
	}{
		{both, `{"PATH":"/a"}`, "/a", false},
		{both, `{"path":"/a","limit":"2"}`, "/a/a", true},
		{both, `{"path":"/a","limit":"x"}`, "", false},
		{raw, `{"Path":"/a","x":1}`, `{"path":"/a"}`, false},
		{echo[readArgs](), `{"path":"/a"}`, "", false},
	} {
		resource, writes := c.tool.Touches(json.RawMessage(c.args))
		assert.Equal(t, c.resource, resource, c.args)
		assert.Equal(t, c.writes, writes, c.args)
	}
}

func BenchmarkCall(b *testing.B) {
	read := tool.New("read", "", func(_ context.Context, in readArgs) (string, error) { return in.Path, nil })
	for _, c := range [][2]string{
		{"valid", `{"path":"/notes/today.md","limit":100}`},
		{"repaired", `{"Path":"/notes/today.md","limit":"100","x":1}`},
		{"100KB", `{"path":"` + strings.Repeat(`a line of some text\n`, 5000) + `"}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			call := model.ToolCall{ID: "call-1", Args: json.RawMessage(c[1])}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := read.Call(b.Context(), call); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
