package tool_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

type todo struct {
	Status string `json:"status"`
	Size   int8   `json:"size,omitempty"`
}

type planArgs struct {
	Text  string `json:"text,omitempty"`
	N     int64  `json:"n,omitempty"`
	Limit int    `json:"limit,omitempty"`
	On    *bool  `json:"on,omitempty"`
	Todos []todo `json:"todos,omitempty"`
	Any   any    `json:"any,omitempty"`
}

var plan = echo[planArgs](tool.Refine(func(s *jsonschema.Schema) {
	s.Properties["limit"].Maximum = new(10.0)
	s.Properties["todos"].Items.Properties["status"].Enum = []any{"open", "done"}
}))

func problem(t *testing.T, of *tool.Tool, args string) string {
	t.Helper()
	_, err := call(of, args)
	var refused *tool.ArgumentError
	require.ErrorAs(t, err, &refused)
	_, checked := of.Check(json.RawMessage(args))
	assert.Equal(t, err, checked)
	assert.Less(t, len(err.Error()), 600)
	return refused.Problem
}

func TestRepairs(t *testing.T) {
	for sent, want := range map[string]string{
		``:                           `{}`,
		` null `:                     `{}`,
		`"{\"n\":1}"`:                `{"n":1}`,
		`{"n":1,"other":2}`:          `{"n":1}`,
		`{"n":null,"on":null}`:       `{}`,
		`{"n":" 4 ","on":"False"}`:   `{"n":4,"on":false}`,
		`{"n":4.0,"limit":"1e1"}`:    `{"n":4,"limit":10}`,
		`{"n":"9007199254740993.0"}`: `{"n":9007199254740993}`,
		`{"any":[9007199254740993]}`: `{"any":[9007199254740993]}`,
		`{"any":"4"}`:                `{"any":"4"}`,
		`{"text":" [1, \"<2>\"] "}`:  `{"text":" [1, \"<2>\"] "}`,
		`{"LIMIT":3}`:                `{"limit":3}`,
		`{"limit":3,"Limit":99}`:     `{"limit":3}`,
		`{"limit":99,"limit":3}`:     `{"limit":3}`,
		`{"todos":"[\"{\\\"status\\\":\\\"done\\\",\\\"size\\\":\\\"2\\\"}\"]"}`: `{"todos":[{"status":"done","size":2}]}`,
		`{"todos":[{"status":"x","size":1}],"todos":[{"status":"done"}]}`:        `{"todos":[{"status":"done"}]}`,
	} {
		got, err := call(plan, sent)
		require.NoError(t, err, sent)
		assert.Equal(t, want, got, sent)
	}
}

func TestProblems(t *testing.T) {
	for sent, want := range map[string]string{
		`{"n":`:                       `the arguments are not valid JSON (unexpected end of JSON input)`,
		"{\"text\":\"\xff\"}":         `the arguments are not valid UTF-8`,
		`[1]`:                         `the arguments must be an object, not [1]`,
		`{"text":4,"on":"yes"}`:       `"text" must be a string, not 4; "on" must be true or false, not "yes"`,
		`{"n":4.5}`:                   `"n" must be an integer, not 4.5`,
		`{"n":1e999999999}`:           `"n" must be an integer, not 1e999999999`,
		`{"n":9223372036854775808}`:   `"n" must be an integer from -9223372036854775808 to 9223372036854775807`,
		`{"Limit":"11"}`:              `"limit" must be at most 10, not 11`,
		`{"\u006cimit":11}`:           `"limit" must be at most 10, not 11`,
		`{"todos":[{}]}`:              `"todos[0].status" is required`,
		`{"todos":[{"ſtatus":null}]}`: `"todos[0].status" must be one of "open", "done", not null`,
		`{"todos":[{"status":"done","size":128}]}`: `"todos.size" must be an integer from -128 to 127`,
	} {
		assert.Equal(t, want, problem(t, plan, sent), sent)
	}
}

func TestMalformedCallIsNotRun(t *testing.T) {
	_, err := plan.Call(t.Context(), model.ToolCall{MalformedArgs: `{n: 1}`})
	require.ErrorAs(t, err, new(*tool.ArgumentError))
	assert.EqualError(t, err, `invalid arguments for echo: the arguments are not valid JSON `+
		`(invalid character 'n' looking for beginning of object key string). Call it again with `+
		`{"text"?: string, "n"?: integer, "limit"?: integer, "on"?: boolean, `+
		`"todos"?: [{"status": "open"|"done", "size"?: integer}], "any"?: any}`)
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	_, deepest := plan.Check([]byte(`{"any":` + nested(63) + `}`))
	require.NoError(t, deepest)
	assert.Contains(t, problem(t, plan, `{"any":`+nested(64)+`}`), "64 levels")
	assert.Contains(t, problem(t, rawEcho(`{"properties":{"a":{"type":"array"}}}`), `{"a":"`+nested(64)+`"}`), "must be an array")
	assert.Contains(t, problem(t, plan, `{"text":"`+strings.Repeat("a", 16<<20)+`"}`), "16 MiB")
	assert.Contains(t, problem(t, plan, `{"n":"`+strings.Repeat("é", 1000)+`"}`), "é...")
	assert.Contains(t, problem(t, plan, `{"todos":[`+strings.Repeat("1,", 1000)+`1]}`), "and more")

	forks := rawEcho(`{"anyOf":[{"properties":{"a":{"$ref":"#"}}},{"properties":{"a":{"$ref":"#"}}}]}`)
	assert.Contains(t, problem(t, forks, strings.Repeat(`{"a":`, 60)+"{}"+strings.Repeat("}", 60)), "too complex")
}

func TestRawSchemas(t *testing.T) {
	const (
		defaults = `{"properties":{"n":{"type":"integer","default":5},"s":{"type":"string","default":null},"b":{"type":"boolean","default":7}}}`
		optional = `{"properties":{"n":{"anyOf":[{"type":"integer","minimum":1},{"type":"null"}]}}}`
		either   = `{"properties":{"v":{"anyOf":[{"type":"integer"},{"type":"string"}]}}}`
		shapes   = `{"anyOf":[{"properties":{"a":{}},"additionalProperties":false},{"properties":{"b":{}},"additionalProperties":false}]}`
		tree     = `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"n":{"$ref":"#/definitions/a~1b"},"next":{"$ref":"#"}},"definitions":{"a/b":{"type":"integer"}}}`
		guarded  = `{"if":{"required":["strict"]},"then":{"properties":{"n":{"maximum":5}}}}`
		unique   = `{"properties":{"ids":{"type":"array","items":{"type":"integer"},"uniqueItems":true}}}`
		exact    = `{"properties":{"n":{"maximum":9007199254740992},"e":{"enum":[1,2]},"s":{"pattern":"^a","maxLength":2}}}`
		patterns = `{"patternProperties":{"^x":{"type":"integer"}},"additionalProperties":false,"required":["x1"]}`
	)
	for _, c := range []struct{ schema, sent, want, problem string }{
		{schema: ``, sent: `{"a":null}`, want: `{"a":null}`},
		{schema: defaults, sent: `{"n":null,"x":1}`, want: `{"x":1,"n":5}`},
		{schema: optional, sent: `{"n":"4"}`, want: `{"n":4}`},
		{schema: optional, sent: `{"n":null}`, want: `{"n":null}`},
		{schema: optional, sent: `{"n":0}`, problem: `"n" must be at least 1, not 0`},
		{schema: optional, sent: `{"n":"x"}`, problem: `"n" must be an integer or null, not "x"`},
		{schema: either, sent: `{"v":"4"}`, want: `{"v":"4"}`},
		{schema: shapes, sent: `{"b":1}`, want: `{"b":1}`},
		{schema: tree, sent: `{"next":"{\"N\":\"1\",\"next\":null}"}`, want: `{"next":{"n":1}}`},
		{schema: guarded, sent: `{"N":9}`, want: `{"n":9}`},
		{schema: guarded, sent: `{"Strict":1,"N":9}`, problem: `maximum`},
		{schema: unique, sent: `{"ids":[1,"1"]}`, problem: `/ids: uniqueItems`},
		{schema: exact, sent: `{"e":"2","s":"aé"}`, want: `{"e":2,"s":"aé"}`},
		{schema: exact, sent: `{"n":9007199254740993}`, problem: `at most 9007199254740992`},
		{schema: exact, sent: `{"s":"bbb"}`, problem: `"s" must have a length of at most 2, not 3; "s" must match ^a, not "bbb"`},
		{schema: patterns, sent: `{"x1":1}`, want: `{"x1":1}`},
	} {
		raw := rawEcho(c.schema)
		require.NoError(t, raw.Err(), c.schema)
		if c.problem != "" {
			assert.Contains(t, problem(t, raw, c.sent), c.problem)
			continue
		}
		got, err := call(raw, c.sent)
		require.NoError(t, err, c.sent)
		assert.Equal(t, c.want, got)
	}
}

func TestConcurrentCalls(t *testing.T) {
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			got, err := call(plan, `{"todos":[{"Status":"open"}]}`)
			assert.NoError(t, err)
			assert.Equal(t, `{"todos":[{"status":"open"}]}`, got)
		})
	}
	calls.Wait()
}
