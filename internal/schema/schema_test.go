package schema

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

type object = map[string]any

var (
	names   = rapid.SampledFrom([]string{"a", "b", `c"}`})
	scalars = rapid.SampledFrom([]any{
		true, false, -11, -2, 0, 1, 2, 10, 0.5, json.Number("2.0"), json.Number("-0"), json.Number("1e1"),
		"", "a", "é]\\", "1", "true", "[1]", `{"a":"2"}`,
	})
)

// values makes JSON with nulls and keys in the wrong case only if sloppy.
func values(depth int, sloppy bool) *rapid.Generator[any] {
	choices, keys := []*rapid.Generator[any]{scalars, scalars}, names
	if sloppy {
		choices, keys = append(choices, rapid.Just[any](nil)), rapid.OneOf(names, rapid.Just("A"))
	}
	if depth > 0 {
		inner := values(depth-1, sloppy)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(keys, inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

// schemas makes schemas from the keywords that need no complete validator.
func schemas(depth int) *rapid.Generator[any] {
	limit, length := rapid.SampledFrom([]float64{-10, -2, 0, 0.5, 2}).AsAny(), rapid.IntRange(0, 2).AsAny()
	kinds := rapid.SampledFrom(kindNames)
	keywords := []struct {
		name  string
		value *rapid.Generator[any]
	}{
		{"type", rapid.OneOf(kinds.AsAny(), rapid.SliceOfNDistinct(kinds, 1, 4, rapid.ID).AsAny())},
		{"enum", rapid.SliceOfN(scalars, 1, 8).AsAny()},
		{"pattern", rapid.Just[any]("^[a1]")},
		{"minimum", limit}, {"maximum", limit}, {"exclusiveMinimum", limit}, {"exclusiveMaximum", limit},
		{"minLength", length}, {"maxLength", length}, {"minItems", length}, {"maxItems", length},
		{"required", rapid.SliceOfNDistinct(names, 0, 2, rapid.ID).AsAny()},
	}
	return rapid.Custom(func(t *rapid.T) any {
		schema := object{}
		for _, keyword := range rapid.SliceOfN(rapid.SampledFrom(keywords), 0, 3).Draw(t, "keywords") {
			schema[keyword.name] = keyword.value.Draw(t, keyword.name)
		}
		if depth > 0 {
			inner := schemas(depth - 1)
			schema["items"] = inner.Draw(t, "items")
			schema["properties"] = rapid.MapOfN(names, inner, 0, 3).Draw(t, "properties")
			schema["additionalProperties"] = rapid.OneOf(inner, rapid.Bool().AsAny()).Draw(t, "extra")
		}
		return schema
	})
}

// The complete validator is skipped for most schemas, so the two must agree.
func TestCheckAgreesWithTheCompleteValidator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc, err := json.Marshal(object{"properties": object{"v": schemas(2).Draw(t, "schema")}})
		require.NoError(t, err)
		s, err := Parse(doc)
		require.NoError(t, err)
		complete, err := resolve(doc)
		require.NoError(t, err)
		require.Nil(t, s.complete)

		for range 10 {
			sloppy := rapid.Bool().Draw(t, "sloppy")
			sent, err := json.MarshalIndent(object{"v": values(2, sloppy).Draw(t, "value")}, "", "\t")
			require.NoError(t, err)
			repaired, err := s.Check(sent)

			if !sloppy && complete.Validate(decoded(t, sent)) == nil {
				require.NoError(t, err, "valid arguments pass: %s %s", doc, sent)
				require.Equal(t, decoded(t, sent), decoded(t, repaired), "and keep their meaning")
			}
			if err == nil {
				require.NoError(t, complete.Validate(decoded(t, repaired)), "what passes is valid: %s %s", doc, repaired)
				again, err := s.Check(repaired)
				require.NoError(t, err)
				require.Equal(t, decoded(t, repaired), decoded(t, again), "and needs no more repair")
			}
		}
	})
}

func decoded(t require.TestingT, data []byte) (v any) {
	require.NoError(t, json.Unmarshal(data, &v))
	return v
}

func FuzzCheck(f *testing.F) {
	f.Add(`{"properties":{"a":{"items":{"type":"integer","default":1}}},"required":["a"]}`, `{"A":["1",2.0,"\\"]}`)
	f.Add(`{"properties":{"a":{"oneOf":[{"$ref":"#"},{"enum":[1,"x",null]}]}}}`, `{"a":"{\"a\":1}"}`)
	f.Add(`{"allOf":[{"not":{"const":{}}}],"additionalProperties":{"pattern":"a","minLength":1}}`, `{"b":"a"}`)
	f.Fuzz(func(t *testing.T, doc, args string) {
		s, err := Parse([]byte(doc))
		if err != nil {
			return
		}
		require.NotEmpty(t, s.Outline())
		if repaired, err := s.Check([]byte(args)); err == nil {
			require.True(t, json.Valid(repaired), "%s", repaired)
		}
	})
}
