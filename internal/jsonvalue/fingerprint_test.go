package jsonvalue_test

import (
	"crypto/sha256"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

func TestFingerprintsAgreeWithEqual(t *testing.T) {
	var objects []map[string]any
	for _, value := range []string{
		`null`, `"<nil>"`, `true`, `"true"`, `0`, `-0`, `1`, `1.0`, `"1/1"`, `0.5`, `1e18`, `1000000000000000000`, `1000000000000000001`,
		`[]`, `{}`, `[[],1]`, `[[1]]`, `["a",1]`, `{"a":1}`, `{"a":1,"b":2}`, `{"b":2.0,"a":1}`, `"\u0000"`, `""`,
	} {
		object, err := jsonvalue.DecodeObject([]byte(`{"k":` + value + `}`))
		require.NoError(t, err)
		objects = append(objects, object, map[string]any{"other": object["k"]})
	}
	for _, a := range objects {
		for _, b := range objects {
			assert.Equal(t, jsonvalue.Equal(a, b), jsonvalue.Fingerprints(a)[0] == jsonvalue.Fingerprints(b)[0], "%v and %v", a, b)
		}
	}
}

func TestAFingerprintIsSpelledAsTheFormatSays(t *testing.T) {
	object, err := jsonvalue.DecodeObject([]byte(`{"k":{"b":[null,true,false],"a":[0.5,3]}}`))
	require.NoError(t, err)
	want := sha256.Sum256([]byte(`[2,"k",{2,"a",[2,1/2,3/1,"b",[3,<nil>,true,false,`))
	assert.Equal(t, [][16]byte{[16]byte(want[:])}, jsonvalue.Fingerprints(object))
}

// Fingerprints are stored, so they must not depend on which characters Go takes as printable.
func TestAFingerprintHashesOnlyASCII(t *testing.T) {
	want := sha256.Sum256([]byte(`[2,"k","\u00e9\U0001f600",`))
	assert.Equal(t, [][16]byte{[16]byte(want[:])}, jsonvalue.Fingerprints(map[string]any{"k": "é😀"}))
}
