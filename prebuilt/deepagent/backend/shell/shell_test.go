//go:build unix

package shell_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, kind func(string, shell.Config) (*shell.Shell, error), dir string, cfg shell.Config) *shell.Shell {
	t.Helper()
	s, err := kind(dir, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func run(t *testing.T, s *shell.Shell, command string) backend.Execution {
	t.Helper()
	result, err := s.Execute(t.Context(), command, 0)
	require.NoError(t, err)
	return result
}

func TestLocalConforms(t *testing.T) {
	backendtest.Run(t, func(t *testing.T) backend.Backend { return open(t, shell.Local, t.TempDir(), shell.Config{}) })
}

func TestOutputAndExitCode(t *testing.T) {
	s := open(t, shell.Local, t.TempDir(), shell.Config{})
	for command, want := range map[string]backend.Execution{
		`printf 'a\nb' >&2; printf out; exit 2`: {Output: "out\n[stderr] a\n[stderr] b", ExitCode: 2},
		`printf 'caf\351'`:                      {Output: "caf?"},
		"kill -9 $$":                            {ExitCode: 137},
		"exit 124":                              {ExitCode: 124},
	} {
		assert.Equal(t, want, run(t, s, command), command)
	}
}

func TestLongOutputKeepsItsEndsAndErrorsInBoundedMemory(t *testing.T) {
	s := open(t, shell.Local, t.TempDir(), shell.Config{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := run(t, s, "echo first; head -c 50000000 /dev/zero; echo last; echo problem >&2")
	runtime.ReadMemStats(&after)

	assert.True(t, result.Truncated)
	assert.InDelta(t, 99_950, len(result.Output), 50)
	assert.Regexp(t, `^first\n\x00+\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n\x00+last\n\[stderr\] problem\n$`, result.Output)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(5<<20))

	s = open(t, shell.Local, t.TempDir(), shell.Config{MaxOutput: 200})
	assert.Equal(t, backend.Execution{Output: strings.Repeat("0", 200)}, run(t, s, "printf %0200d 0"))
	for _, command := range []string{"printf %0201d 0", "printf %0999d 0 >&2", "printf %0150d 0; printf %0150d 0 >&2"} {
		result = run(t, s, command)
		assert.True(t, result.Truncated, command)
		assert.LessOrEqual(t, len(result.Output), 200, command)
	}
}

func TestEnvironmentIsEmptyUnlessGiven(t *testing.T) {
	t.Setenv("OURS", "inherited")
	t.Setenv("BOTH", "inherited")
	for want, cfg := range map[string]shell.Config{
		"//\n":               {},
		"/given/\n":          {Env: []string{"BOTH=given"}},
		"inherited/given/\n": {Env: []string{"BOTH=given"}, InheritEnv: true},
	} {
		assert.Equal(t, want, run(t, open(t, shell.Local, t.TempDir(), cfg), `echo "$OURS/$BOTH/"`).Output)
	}
}

func TestDefaultTimeoutKeepsTheOutputSoFar(t *testing.T) {
	s := open(t, shell.Local, t.TempDir(), shell.Config{Timeout: time.Second})
	assert.Equal(t, backend.Execution{Output: "begun\n", ExitCode: 124, TimedOut: true}, run(t, s, "echo begun; trap '' TERM; sleep 60"))
}

func TestBackgroundJobDoesNotHoldUpItsCommand(t *testing.T) {
	result := run(t, open(t, shell.Local, t.TempDir(), shell.Config{}), "sleep 60 & echo $!")
	pid, err := strconv.Atoi(strings.TrimSpace(result.Output))
	require.NoError(t, err)
	assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL), "the job was left running")
	assert.Zero(t, result.ExitCode)
}

func TestHostPathsNameFilesAsCommandsDo(t *testing.T) {
	dir := t.TempDir()
	s := open(t, shell.Local, dir, shell.Config{HostPaths: true})
	require.NoError(t, s.Write(t.Context(), filepath.Join(dir, "a"), []byte("text")))
	assert.Equal(t, "texttext", run(t, s, "cat a "+filepath.Join(dir, "a")).Output)
}

func TestBadSettingsAndCommandsAreRefused(t *testing.T) {
	dir := t.TempDir()
	for want, cfg := range map[string]shell.Config{
		"Config.Timeout": {Timeout: -1}, "Config.MaxOutput": {MaxOutput: 5}, "Config.Env[0]": {Env: []string{"KEY"}}, "use Confined": {Hide: []string{"a"}},
	} {
		_, err := shell.Local(dir, cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := shell.Local(filepath.Join(dir, "none"), shell.Config{})
	assert.ErrorIs(t, err, os.ErrNotExist)

	s := open(t, shell.Local, dir, shell.Config{})
	for want, command := range map[string]string{"write it to a file": strings.Repeat(" ", 200_000), "NUL": "echo \x00"} {
		_, err := s.Execute(t.Context(), command, 0)
		assert.ErrorContains(t, err, want)
	}
}
