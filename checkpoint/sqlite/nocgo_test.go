//go:build !cgo

package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

func TestOpenSaysThatItNeedsCgo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "threads.db")
	_, err := sqlite.Open(path, sqlite.Config{})
	assert.ErrorContains(t, err, "CGO_ENABLED=1")
	assert.NoFileExists(t, path)
}
