package structured_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
)

var once = structured.Config{MaxRetries: -1}

// accepts checks an answer given as a call and as text, and that an independent
// validator finds each to fit the schema that the model was shown.
func accepts[T any](t *testing.T, output *structured.Output[T], call model.ToolCall, text string, want T) {
	t.Helper()
	for _, c := range []struct {
		info  model.Info
		reply model.Message
	}{{forcing, calls(call)}, {formatAlone, says(text)}} {
		m := inTurn(c.info, c.reply)
		start := at.Restarts(t, react.Config{Model: m, Middleware: []react.Middleware{output}})
		at.Run(t, start())
		answer, err := output.From(at.State(t, start()).Values)
		require.NoError(t, err)
		assert.Equal(t, want, answer)

		shown, given := at.LastRequest(m).Format, []byte(text)
		for _, spec := range at.LastRequest(m).Tools {
			if spec.Name == call.Name {
				shown, given = spec.Parameters, call.Args
			}
		}
		var parsed jsonschema.Schema
		var value any
		require.NoError(t, errors.Join(json.Unmarshal(shown, &parsed), json.Unmarshal(given, &value)))
		resolved, err := parsed.Resolve(nil)
		require.NoError(t, err)
		assert.NoError(t, resolved.Validate(value))
		assert.Equal(t, "object", parsed.Type)
	}
}

func boxed[T any](t *testing.T, output *structured.Output[T], value string, want T) {
	t.Helper()
	box := `{"value":` + value + `}`
	accepts(t, output, at.Call("final_answer", box), box, want)
}

func refuses(t *testing.T, output react.Middleware, text, problem string) {
	t.Helper()
	agent := at.New(t, react.Config{Model: inTurn(able, says(text)), Middleware: []react.Middleware{output}})
	_, err := agent.Invoke(t.Context(), react.Say("go"), graph.Thread(at.Thread))
	failure, ok := errors.AsType[*structured.Error](err)
	require.True(t, ok, "%v", err)
	assert.ErrorContains(t, failure.Problem, problem)
}

func TestTypes(t *testing.T) {
	boxed(t, structured.For[[]Score](once), `[{"n":1}]`, []Score{{1}})
	boxed(t, structured.For[bool](once), `false`, false)
	boxed(t, structured.For[string](once), `""`, "")
	boxed(t, structured.For[map[string]int](once), `{"value":1}`, map[string]int{"value": 1})
	boxed(t, structured.For[any](once), `9007199254740993`, any(json.Number("9007199254740993")))
	accepts(t, structured.For[*Score](once), score("1"), `{"n":1}`, &Score{1})

	date := structured.For[time.Time](structured.Config{Name: "final_answer", MaxRetries: -1})
	boxed(t, date, `"2030-01-02T00:00:00Z"`, time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC))
	refuses(t, date, `{"value":"soon"}`, "soon")
	refuses(t, structured.For[int8](once), `300`, "-128 to 127")
	refuses(t, structured.For[string](structured.Config{Refine: func(s *jsonschema.Schema) { s.Enum = []any{"yes", "no"} }}), `"maybe"`, `one of "yes", "no"`)
}

func TestVariants(t *testing.T) {
	type either struct {
		Score *Score    `json:"score" jsonschema:"A mark."`
		Words *[]string `json:"words,omitempty"`
	}
	output := structured.OneOf[either](structured.Config{Refine: func(s *jsonschema.Schema) { s.Properties["words"].MinItems = new(1) }})

	accepts(t, output, at.Call("score", `{"n":1}`), `{"value":{"score":{"n":1}}}`, either{Score: &Score{1}})
	accepts(t, output, at.Call("words", `{"value":["a"]}`), `{"value":{"words":["a"]}}`, either{Words: &[]string{"a"}})
	refuses(t, output, `{"score":{"n":1},"words":["a"]}`, "one key: score or words")
	refuses(t, output, `{"other":1}`, "one key")
	refuses(t, output, `{"words":[]}`, "at least 1")

	m := inTurn(plain, calls(at.Call("score", `{"n":1}`)))
	at.Run(t, at.New(t, react.Config{Model: m, Middleware: []react.Middleware{output}}))
	assert.Equal(t, "score words", at.ToolNames(at.LastRequest(m)))
	assert.Equal(t, "A mark.", at.LastRequest(m).Tools[0].Description)
}

func TestRawSchemas(t *testing.T) {
	from := func(schema string) *structured.Output[json.RawMessage] {
		return structured.FromSchema([]byte(schema), once)
	}
	object := from("\uFEFF{\r\n" + `"title":"Score","type":"object","properties":{"n":{"type":"integer","multipleOf":2}},"required":["n"]}` + "\r\n\r\n")
	accepts(t, object, score("2"), `{"n":2}`, json.RawMessage(`{"n":2}`))
	refuses(t, object, `{"n":3}`, "multiple")
	refuses(t, object, `[]`, "object")

	tree := from(`{"type":"array","items":{"anyOf":[{"$ref":"#"},{"$ref":"#/$defs/leaf"}]},"$defs":{"leaf":{"type":"integer"}}}`)
	boxed(t, tree, `[1,[2]]`, json.RawMessage(`[1,[2]]`))
	refuses(t, tree, `[1,[true]]`, "value[1][0]")
}

func TestMistakesFailTheBuild(t *testing.T) {
	type notPointers struct{ A, B Score }
	type tree struct{ Kids []tree }
	type pair struct{ A, B *Score }
	for want, output := range map[string]react.Middleware{
		"usable schema: type":   structured.For[chan int](once),
		"cycle":                 structured.For[tree](once),
		"1 to 64 letters":       structured.For[Score](structured.Config{Name: "my score"}),
		`both named "look"`:     structured.For[Score](structured.Config{Name: "look"}),
		"unknown Strategy":      structured.For[Score](structured.Config{Strategy: "auto"}),
		"two or more variants":  structured.OneOf[int](once),
		"exported pointer":      structured.OneOf[notPointers](once),
		"no use for Name":       structured.OneOf[pair](structured.Config{Name: "x"}),
		"must be a JSON object": structured.FromSchema(nil, once),
		"not usable":            structured.FromSchema([]byte(`{"type":"array","items":{"$ref":"#/$defs/gone"}}`), once),
		"no use for Refine":     structured.FromSchema([]byte(`{}`), structured.Config{Refine: func(*jsonschema.Schema) {}}),
		"Output is empty":       &structured.Output[int]{},
	} {
		_, err := react.New(config(inTurn(plain), &at.Log{}, output))
		assert.ErrorContains(t, err, want)
	}
	assert.Error(t, structured.FromSchema([]byte(`{"type":"strng"}`), once).Err())
}
