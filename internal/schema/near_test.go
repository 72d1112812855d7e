package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func nearSchema(t *testing.T) *Schema {
	s, err := Parse(json.RawMessage(`{"type":"object","required":["file_path"],"properties":{
		"file_path":{"type":"string"},"content":{"type":"string"},"limit":{"type":"integer"},"env":{"type":"object"},
		"tags":{"type":"array","items":{"type":"string"}},"steps":{"type":"array","items":{"$ref":"#/$defs/step"}}},
		"$defs":{"step":{"type":"object","properties":{"status":{"enum":["pending","in_progress"]}}}}}`))
	require.NoError(t, err)
	return s
}

func TestMendRewritesOnlyWhatIsPlain(t *testing.T) {
	s := nearSchema(t)
	for _, c := range []struct{ sent, want, notes string }{
		{sent: `{"file_path": "/a", "env": {"path": 1}, "content": null}`},
		{`{"path":"/a"}`, `{"file_path":"/a"}`, `read "path" as "file_path"`},
		{`{"filePath":"/a"}`, `{"file_path":"/a"}`, `read "filePath" as "file_path"`},
		{`{"name":"read","arguments":{"file":"/a"}}`, `{"file_path":"/a"}`, `took the arguments out of their wrapper; read "file" as "file_path"`},
		{`{"file_path":{"type":"string","value":"/a"}}`, `{"file_path":"/a"}`, "took file_path out of its schema"},
		{`{"file_path":"/a","tags":"x"}`, `{"file_path":"/a","tags":["x"]}`, "read tags as a list of one"},
		{`{"file_path":"/a","steps":{"status":"In Progress"}}`, `{"file_path":"/a","steps":[{"status":"in_progress"}]}`,
			`read steps as a list of one; read "In Progress" as "in_progress"`},
		{sent: `{"file_path":"/a","limit":"4","tags":"[\"x\"]"}`, notes: "read limit from a string; read tags from a string"},
		{sent: `{"file_path":"/a","path":"/b"}`, notes: `"path" is not an argument`},
		{sent: `{"file_path":"/a","text":"optional, so no guess"}`, notes: `"text" is not an argument`},
		{sent: `{"path":"/a","file":"/b"}`},
		{sent: `{"path":7}`},
		{sent: `{"file_path":"/a","tags":"x, y"}`},
		{sent: `{"file_path":"/a","steps":[{"status":"started"}]}`},
	} {
		mended, notes := s.Mend(json.RawMessage(c.sent))
		if c.want == "" {
			c.want = c.sent
		}
		assert.Equal(t, c.want, string(mended))
		assert.Equal(t, c.notes, strings.Join(notes, "; "), c.sent)
	}
}

func TestMendAllocatesNothingForExactArguments(t *testing.T) {
	s, args := nearSchema(t), json.RawMessage(`{"file_path":"/a","limit":4,"steps":[{"status":"pending"}],"env":{"A":"b"}}`)
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Mend(args) }))
}

func TestSameObjectIgnoresSpacingAndKeyOrder(t *testing.T) {
	base := json.RawMessage(`{"a":[1,{"b":2}],"c":"d"}`)
	for other, same := range map[string]bool{
		`{ "c": "d", "a": [1, {"b": 2}] }`: true, `{"a":[{"b":2},1],"c":"d"}`: false, `{"a":[1,{"b":2}]}`: false,
		`{"a":[1,{"b":2}],"c":"d","e":1}`: false, ``: false,
	} {
		assert.Equal(t, same, SameObject(base, json.RawMessage(other)), other)
	}
}
