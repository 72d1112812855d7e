package ids_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/ids"
)

func TestDerivedIDsStayThoseOfStoredThreads(t *testing.T) {
	require.Equal(t, "2b5840fa847ff80e470178f6", ids.Derived("text", 1, -2))
}

func TestRandomIDsDifferWhateverThePrefix(t *testing.T) {
	const prefix = "a prefix that is longer than the buffer_"
	require.Regexp(t, "^"+prefix+"[0-9a-f]{24}$", ids.Random(prefix))
	require.NotEqual(t, ids.Random(""), ids.Random(""))
}
