//go:build integration

package apirecord

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// This is kept out of `go test ./...`, beside which it would compile the module a second time.
func TestRecordOfTheLibrary(t *testing.T) {
	module, packages, err := loadPublic(t.Context(), "../..", "compat", "eval", "examples")
	require.NoError(t, err)
	api := describe(module, packages)
	Check(t, "../../api/library.txt", api.lines)
	if len(api.leaks) > 0 {
		t.Errorf("users cannot name the types after <-: export each, give it a public alias, or take it out of the API\n%s", strings.Join(api.leaks, "\n"))
	}
}
