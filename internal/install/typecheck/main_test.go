package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindsACallThatOnePlatformLacks(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("go.mod", []byte("module example.com/m\ngo 1.26\n"), 0o600))
	require.NoError(t, os.WriteFile("m.go", []byte(`package m; import "syscall"; func f() { syscall.Kill(0, 0) }`), 0o600))
	t.Setenv("GOFLAGS", "-buildvcs=false") // -race needs cgo
	assert.NoError(t, check("darwin/arm64", []string{"."}))
	assert.ErrorContains(t, check("windows/amd64", []string{"."}), "undefined: syscall.Kill")
}
