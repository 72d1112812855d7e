//go:build unix

package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/sandbox"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// service is a sandbox that counts its round trips, and trims output as some do.
type service struct {
	thisMachine
	// busybox, unless empty, is the path of the shell to use.
	busybox   string
	uploadErr error
	trips     atomic.Int64
}

func (s *service) Execute(ctx context.Context, command string, timeout time.Duration) (backend.Execution, error) {
	s.trips.Add(1)
	if s.busybox != "" {
		command = "exec " + shellescape.QuoteCommand([]string{s.busybox, "sh", "-c", command})
	}
	result, err := s.thisMachine.Execute(ctx, command, timeout)
	result.Output = strings.TrimSpace(result.Output)
	return result, err
}

func (s *service) Upload(ctx context.Context, path string, data []byte) error {
	s.trips.Add(1)
	return errors.Join(s.thisMachine.Upload(ctx, path, data), s.uploadErr)
}

func (s *service) Download(ctx context.Context, path string) (io.ReadCloser, error) {
	s.trips.Add(1)
	return s.thisMachine.Download(ctx, path)
}

// connect also checks that no temporary file is left.
func connect(t testing.TB, root string, cfg shell.Config) (backend.Backend, *service) {
	temp := t.TempDir()
	local, err := shell.Local(t.TempDir(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		left, err := os.ReadDir(temp)
		assert.NoError(t, errors.Join(err, local.Close()))
		assert.Empty(t, left)
	})
	machine := &service{thisMachine: thisMachine{local}}
	b, err := sandbox.New(machine, sandbox.Config{Root: root, TempDir: temp})
	require.NoError(t, err)
	return b, machine
}

func search(t testing.TB, b backend.Backend, name, args string) (string, error) {
	tools, err := filetools.Tools(b, filetools.Config{Tools: []string{"read_file", name}})
	require.NoError(t, err)
	content, err := tools[1].Call(t.Context(), model.ToolCall{Name: name, Args: json.RawMessage(args)})
	return model.Message{Content: content}.Text(), err
}

func onDisk(t testing.TB, root string) backend.Backend {
	dir, err := backend.Dir(root)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dir.Close()) })
	return dir
}

func TestConforms(t *testing.T) {
	t.Parallel()
	backendtest.Run(t, func(t *testing.T) backend.Backend {
		root := filepath.Join(t.TempDir(), "it's a [root]")
		require.NoError(t, os.Mkdir(root, 0o777))
		b, _ := connect(t, root, shell.Config{})
		return b
	})
}

func TestSearchTakesFewTripsAndAgreesWithDisk(t *testing.T) {
	root := t.TempDir()
	for i := range 300 {
		name := filepath.Join(root, fmt.Sprint("dir ", i%30), "sub", fmt.Sprint("-file'", i))
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, fmt.Append(nil, "line\nneedle ", i), 0o666))
	}
	require.NoError(t, errors.Join(
		os.WriteFile(filepath.Join(root, "odd\n81a4 1 1 name"), nil, 0o666),
		os.Link(filepath.Join(root, "dir 1/sub/-file'1"), filepath.Join(root, "hard")),
		os.Symlink("hard", filepath.Join(root, "soft")),
		syscall.Mkfifo(filepath.Join(root, "pipe"), 0o666)))
	// The listing is far longer than this sandbox's output.
	b, machine := connect(t, root, shell.Config{MaxOutput: 1000})

	for name, args := range map[string]string{"grep": `{"pattern":"needle","output_mode":"content"}`, "glob": `{"pattern":"*"}`} {
		machine.trips.Store(0)
		want, err := search(t, onDisk(t, root), name, args)
		require.NoError(t, err)
		got, err := search(t, b, name, args)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Contains(t, got, "file'299")
		assert.LessOrEqual(t, machine.trips.Load(), int64(12), name)
	}
	assert.ErrorIs(t, backend.Download(t.Context(), b, "/pipe")[0].Err, fs.ErrPermission)
	assert.ErrorIs(t, b.Write(t.Context(), "/pipe", nil), fs.ErrPermission)
}

func TestLinkOutOfTheRootTouchesNothing(t *testing.T) {
	ctx, root, outside := t.Context(), t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "a"), []byte("needle"), 0o666))
	require.NoError(t, os.Symlink(outside, filepath.Join(root, "out")))
	b, _ := connect(t, root, shell.Config{})

	_, err := search(t, b, "grep", `{"pattern":"needle","path":"/out"}`)
	for _, err := range []error{err, backend.Download(ctx, b, "/out/a")[0].Err, b.Write(ctx, "/out/a", nil), b.(backend.Deleter).Delete(ctx, "/out/a")} {
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.NotContains(t, err.Error(), outside)
	}
	found, err := search(t, b, "grep", `{"pattern":"needle"}`)
	require.NoError(t, err)
	assert.Contains(t, found, "No matches")
	assert.Equal(t, "needle", string(backend.Download(ctx, onDisk(t, outside), "/a")[0].Data))
}

func TestFailedChangesLeaveTheFile(t *testing.T) {
	ctx, root := t.Context(), t.TempDir()
	b, machine := connect(t, root, shell.Config{})
	require.NoError(t, b.Write(ctx, "/a", []byte("before")))

	assert.ErrorIs(t, b.Edit(ctx, "/a", func([]byte) ([]byte, error) {
		return []byte("ours"), os.WriteFile(filepath.Join(root, "a"), []byte("theirs"), 0o666)
	}), backend.ErrChanged)
	machine.uploadErr = errors.New("connection lost")
	assert.ErrorIs(t, b.Write(ctx, "/a", nil), machine.uploadErr)

	assert.Equal(t, "theirs", string(backend.Download(ctx, b, "/a")[0].Data))
	entries, err := b.List(ctx, "/")
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestWithoutARootPathsAreTheSandboxes(t *testing.T) {
	ctx, name := t.Context(), filepath.Join(t.TempDir(), "new", "a")
	b, _ := connect(t, "", shell.Config{})
	require.NoError(t, b.Write(ctx, name, []byte("text")))
	assert.FileExists(t, name)
	found, err := search(t, b, "grep", fmt.Sprintf(`{"pattern":"text","path":%q}`, filepath.Dir(name)))
	require.NoError(t, err)
	assert.Equal(t, name, found)
}

func TestBadSettingsAreNamed(t *testing.T) {
	b, machine := connect(t, filepath.Join(t.TempDir(), "none"), shell.Config{})
	_, err := b.List(t.Context(), "/")
	assert.ErrorContains(t, err, "no directory at Config.Root")
	for want, cfg := range map[string]sandbox.Config{"Config.Root": {Root: "work"}, "Config.TempDir": {TempDir: "tmp"}} {
		_, err := sandbox.New(machine, cfg)
		assert.ErrorContains(t, err, want)
	}
	b, _ = connect(t, t.TempDir(), shell.Config{Env: []string{"PATH=" + t.TempDir()}})
	_, err = b.List(t.Context(), "/")
	assert.ErrorContains(t, err, "find: ")
}

func BenchmarkGrepGoSource(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(b, err)
	files, machine := connect(b, filepath.Join(strings.TrimSpace(string(goroot)), "src"), shell.Config{})
	for b.Loop() {
		found, err := search(b, files, "grep", `{"pattern":"ErrWaitDelay"}`)
		require.NoError(b, err)
		require.NotContains(b, found, "incomplete")
	}
	b.ReportMetric(float64(machine.trips.Load())/float64(b.N), "trips/op")
}
