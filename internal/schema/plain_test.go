package schema

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDecodeAgreesWithEncodingJSON(t *testing.T) {
	examples := rapid.SampledFrom([]any{"", 0, int8(0), false, uint(0), 0.0, new(int), slog.LevelInfo, []string{}})
	tags := rapid.SampledFrom([]string{"a", "b,omitempty", "A", "F0", "", "-", "-,", "é"})
	keys := rapid.SampledFrom([]string{"a", "b", "A", "F0", "-", "é"})
	members := rapid.OneOf(values(1, true), rapid.String().AsAny(), rapid.Int().AsAny())
	rapid.Check(t, func(t *rapid.T) {
		fields := make([]reflect.StructField, rapid.IntRange(1, 4).Draw(t, "fields"))
		for i := range fields {
			fields[i] = reflect.StructField{
				Name: fmt.Sprint("F", i),
				Type: reflect.TypeOf(examples.Draw(t, "type")),
				Tag:  reflect.StructTag(fmt.Sprintf("json:%q", tags.Draw(t, "tag"))),
			}
		}
		structType := reflect.StructOf(fields)
		s := Schema{plain: plainFieldsOf(structType)}
		for range 20 {
			args, err := json.Marshal(rapid.MapOfN(keys, members, 1, 2).Draw(t, "args"))
			require.NoError(t, err)
			got, want := reflect.New(structType).Interface(), reflect.New(structType).Interface()
			require.Equal(t, json.Unmarshal(args, want) == nil, s.Decode(args, got) == nil)
			require.Equal(t, want, got)
		}
	})
}

type selfDecoding struct {
	Name string `json:"name"`
}

func (s *selfDecoding) UnmarshalJSON([]byte) error {
	s.Name = "its own"
	return nil
}

func TestDecodeLetsAStructDecodeItself(t *testing.T) {
	s, err := Infer(reflect.TypeFor[selfDecoding]())
	require.NoError(t, err)
	for _, args := range []string{`{}`, `{"name":"sent"}`} {
		var got selfDecoding
		require.NoError(t, s.Decode([]byte(args), &got))
		require.Equal(t, "its own", got.Name)
	}
}
