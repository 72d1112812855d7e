package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/bench/internal/work/worktest"
)

func TestCommits(t *testing.T) { worktest.Check(t, workloads["loop-sqlite"], t.TempDir()) }

func TestCommitsAreSyncedToALog(t *testing.T) {
	db, err := open(&work.Trial{Dir: t.TempDir()})
	require.NoError(t, err)
	defer db.Close()
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2"} {
		var got string
		require.NoError(t, db.QueryRow("PRAGMA "+pragma).Scan(&got))
		require.Equal(t, want, got, pragma)
	}
}
