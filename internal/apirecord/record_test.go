package apirecord

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyForceDropsALine(t *testing.T) {
	const before = "a\nc\n"
	for _, c := range []struct {
		lines   []string
		allowed mode
		problem string
		after   string
	}{
		{[]string{"c", "a"}, check, "", before},
		{[]string{"a", "b", "c"}, check, "+ b\nTo promise them for good, run `make api`", before},
		{[]string{"c", "b", "a"}, add, "", "a\nb\nc\n"},
		{[]string{"a"}, check, "incompatible change", before},
		{[]string{"a", "d"}, add, "- c\n+ d\n", before},
		{[]string{"a", "d"}, force, "", "a\nd\n"},
		{[]string{"a"}, "yes", "write add or force", before},
	} {
		path := filepath.Join(t.TempDir(), "record.txt")
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		if err := reconcile(path, c.lines, c.allowed); c.problem == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.problem, c)
		}
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, c.after, string(after), c)
	}
}

func TestDeletingTheRecordIsNoWayRoundIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.txt")
	assert.ErrorContains(t, reconcile(path, []string{"a"}, add), "restore it")
	assert.NoError(t, reconcile(path, []string{"a"}, force))
	assert.NoError(t, reconcile(path, []string{"a"}, check))
}
