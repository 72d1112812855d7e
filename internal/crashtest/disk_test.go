//go:build cgo && unix

package crashtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// earlyCommit picks a commit that every workload reaches, and that is not its first.
func earlyCommit(t *testing.T) int { return 2 + dice(t).IntN(8) }

func TestFullDisk(t *testing.T) {
	t.Parallel()
	together(t, 0, rounds(), func(t *testing.T, w workload) {
		tr := newTrial(t, w)
		folder := filepath.Dir(tr.database)
		if !mountSmallDisk(t, folder) {
			exceedFileLimit(tr)
			return
		}
		p := tr.hold(orders{}, earlyCommit(t))
		ballast := filepath.Join(folder, "ballast")
		require.ErrorIs(t, os.WriteFile(ballast, make([]byte, diskSize), 0o600), syscall.ENOSPC)
		require.Equal(t, diskFull, p.end())
		tr.hear(p.events())
		tr.audit(tr.copy())

		// Closing the file may have freed enough room to go on for a while.
		require.Contains(t, []string{diskFull, succeeded}, tr.run(orders{}))
		tr.audit(tr.copy())

		require.NoError(t, os.Remove(ballast))
		tr.finish()
	})
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	together(t, 3, rounds(), func(t *testing.T, w workload) { exceedFileLimit(newTrial(t, w)) })
}

func exceedFileLimit(tr *trial) {
	require.Equal(tr.t, diskFull, tr.run(orders{LimitFiles: true}))
	tr.audit(tr.copy())
	tr.finish()
}

const diskSize = 8 << 20

// mountSmallDisk reports false where this user may not mount.
func mountSmallDisk(t *testing.T, folder string) bool {
	output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+strconv.Itoa(diskSize), "tmpfs", folder).CombinedOutput()
	if err != nil {
		t.Logf("using a file-size limit, since mount failed: %v: %s", err, output)
		return false
	}
	t.Cleanup(func() {
		output, err := exec.Command("umount", folder).CombinedOutput()
		require.NoError(t, err, "%s", output)
	})
	return true
}
