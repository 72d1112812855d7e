//go:build linux && integration

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

func TestConformsWithOnlyBusyBox(t *testing.T) {
	t.Parallel()
	busybox, err := exec.LookPath("busybox")
	require.NoError(t, err, "install the package busybox")
	bin := t.TempDir()
	for tool := range strings.FieldsSeq("cat md5sum cp find gzip head mkdir mv readlink rm stat tar chmod ln sleep touch") {
		require.NoError(t, os.Symlink(busybox, filepath.Join(bin, tool)))
	}
	backendtest.Run(t, func(t *testing.T) backend.Backend {
		b, machine := connect(t, t.TempDir(), shell.Config{Env: []string{"PATH=" + bin}})
		machine.busybox = busybox
		return b
	})
}
