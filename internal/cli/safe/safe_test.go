package safe

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestText(t *testing.T) {
	assert.Equal(t, `\x1b[2J\x0d\u009b\u202e`+"é\t世界\n\ufffd", Text("\x1b[2J\r\u009b\u202eé\t世界\n\x9b"))
	assert.Equal(t, `a b\x07`, Line(" a\r\n\tb\a"))
}

func TestWriteJSONLosesNothing(t *testing.T) {
	const text = "<\x1b\x7f\u009b\u202e\U000e0041\n"
	var line strings.Builder
	require.NoError(t, WriteJSON(&line, text))
	assert.Regexp(t, `^[ -~]*\n$`, line.String())
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(line.String()), &decoded))
	assert.Equal(t, text, decoded)
}
