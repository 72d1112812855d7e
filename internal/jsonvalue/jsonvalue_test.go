package jsonvalue_test

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

func TestIntegersCompareExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.OneOf(rapid.Int64(), rapid.Int64Range(1<<53-2, 1<<53+2)).Draw(t, "a")
		b := a + rapid.Int64Range(-2, 2).Draw(t, "difference")
		x, err := jsonvalue.Of(a)
		require.NoError(t, err)
		y, err := jsonvalue.Of(b)
		require.NoError(t, err)

		order, ok := jsonvalue.Compare(x, y)
		require.True(t, ok)
		require.Equal(t, cmp.Compare(a, b), order)
		require.Equal(t, a == b, jsonvalue.Equal(x, y))
	})
}

func TestOnlyTheSameJSONIsEqual(t *testing.T) {
	texts := []string{`null`, `false`, `0`, `""`, `"0"`, `[]`, `{}`, `[0]`, `[null]`, `{"a":null}`, `{"b":null}`, `9007199254740993`, `"9007199254740993"`}
	for _, a := range texts {
		for _, b := range texts {
			x, err := jsonvalue.Of(json.RawMessage(a))
			require.NoError(t, err)
			y, err := jsonvalue.Of(json.RawMessage(b))
			require.NoError(t, err)
			assert.Equal(t, a == b, jsonvalue.Equal(x, y), "%s and %s", a, b)
		}
	}
}

func TestDecodeObjectRefusesAllElse(t *testing.T) {
	for _, text := range []string{``, `null`, `[]`, `{`, `{}}`, `{} {}`, `{"a":[1e999]}`} {
		_, err := jsonvalue.DecodeObject([]byte(text))
		assert.Error(t, err, text)
	}
}
