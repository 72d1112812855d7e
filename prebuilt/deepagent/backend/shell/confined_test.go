//go:build linux && integration

package shell_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

// folder makes a directory in which each named file holds "private".
func folder(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("private"), 0o666))
	}
	return dir
}

func assertUntouched(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, "private", string(data))
	}
}

func assertRefused(t *testing.T, s *shell.Shell, commands ...string) {
	t.Helper()
	for _, command := range commands {
		result := run(t, s, command)
		assert.NotZero(t, result.ExitCode, command)
		assert.NotContains(t, result.Output, "private", command)
	}
}

func TestConfinedConforms(t *testing.T) {
	backendtest.Run(t, func(t *testing.T) backend.Backend {
		return open(t, shell.Confined, t.TempDir(), shell.Config{Hide: []string{".key"}})
	})
}

func TestCommandsReachOnlyTheWorkspace(t *testing.T) {
	home, tools := folder(t, "notes", "project/a"), folder(t, "tool", "key")
	t.Setenv("HOME", home)
	s := open(t, shell.Confined, filepath.Join(home, "project"), shell.Config{
		InheritEnv: true, ReadOnly: []string{tools}, Hide: []string{filepath.Join(tools, "key"), filepath.Join(home, "absent")},
	})

	assertRefused(t, s, "cat ../notes", "cat ~/notes", "ln -s "+home+"/notes link && cat link", "cat "+tools+"/key",
		"echo x >"+tools+"/tool", "test -w /usr/bin", "test -w /", fmt.Sprintf("test -e /proc/%d/fd/3", os.Getpid()))
	assert.Equal(t, "privateprivate", run(t, s, "cat a "+tools+"/tool").Output)
	assert.Zero(t, run(t, s, "echo x >~/scratch").ExitCode)
	assertRefused(t, s, "cat ~/scratch")
	run(t, s, "echo x >../notes")
	assertUntouched(t, home, "notes")
	assertUntouched(t, tools, "tool")
	assert.NoFileExists(t, filepath.Join(home, "absent"))
}

func TestNetworkIsOffUnlessAskedFor(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf("bash -c ': </dev/tcp/127.0.0.1/%d'", listener.Addr().(*net.TCPAddr).Port)

	assertRefused(t, open(t, shell.Confined, t.TempDir(), shell.Config{}), connect)
	assert.Equal(t, backend.Execution{}, run(t, open(t, shell.Confined, t.TempDir(), shell.Config{Network: true}), connect))
}

func TestHiddenFilesAreKeptFromCommands(t *testing.T) {
	private := []string{".env", "data/db/agent.db", "keys/a"}
	dir := folder(t, private...)
	s := open(t, shell.Confined, dir, shell.Config{Hide: []string{".env", filepath.Join(dir, private[1]), "data/db/agent.db-wal", "keys", "keys/a"}})

	assertRefused(t, s, "cat .env", "echo x >.env", "rm .env", "mv .env a", "ln .env a && cat a", "cat keys/a", "touch keys/b",
		"cat data/db/agent.db", "echo x >data/db/agent.db-wal", "mv data moved", "mv data/db data/moved", "rm -r data")
	assert.Zero(t, run(t, s, "echo x >data/db/other").ExitCode)
	assertUntouched(t, dir, private...)
}

func TestHiddenFilesAreKeptFromFileCalls(t *testing.T) {
	ctx, dir := t.Context(), folder(t, "data/key", "data/open")
	s := open(t, shell.Confined, dir, shell.Config{Hide: []string{"data/key"}})
	require.Zero(t, run(t, s, "ln -s data/key link; ln -s data alias").ExitCode)

	for _, name := range []string{`data\key`, "/link", "/alias/key"} {
		assert.ErrorIs(t, backend.Download(ctx, s, name)[0].Err, fs.ErrPermission)
		assert.ErrorIs(t, s.Write(ctx, name, nil), fs.ErrPermission)
		assert.ErrorIs(t, s.Edit(ctx, name, func([]byte) ([]byte, error) { return nil, nil }), fs.ErrPermission)
	}
	for _, name := range []string{"/data", "/data/key", "/alias/key"} {
		assert.ErrorIs(t, s.Delete(ctx, name), fs.ErrPermission)
	}
	entries, err := s.List(ctx, "/alias")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, "/alias/open", entries[0].Path)
	assert.NoError(t, s.Delete(ctx, "/link"))
	assertUntouched(t, dir, "data/key")
}

func TestFileCallsWaitForCommandsWhileSomethingIsHidden(t *testing.T) {
	dir := folder(t, "key", "a")
	s := open(t, shell.Confined, dir, shell.Config{Hide: []string{"key"}})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		_, err := s.Execute(ctx, "touch begun; sleep 60", 0)
		ended <- err
	}()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "begun"))
		return err == nil
	}, time.Minute, time.Millisecond)

	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, s.Write(brief, "/a", nil), context.DeadlineExceeded)
	stop()
	assert.NoError(t, s.Write(t.Context(), "/a", nil))
	assert.ErrorIs(t, <-ended, context.Canceled)
}

func TestCommandsEndWithTheProcessThatRanThem(t *testing.T) {
	if dir := os.Getenv("WORKSPACE_OF_CHILD"); dir != "" {
		run(t, open(t, shell.Confined, dir, shell.Config{}), "setsid sh -c 'echo; exec sleep 60' >pipe & sleep 60")
		return
	}
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	pipe, err := os.OpenFile(filepath.Join(dir, "pipe"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	require.NoError(t, pipe.SetReadDeadline(time.Now().Add(30*time.Second)))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "WORKSPACE_OF_CHILD="+dir)
	require.NoError(t, child.Start())
	require.Eventually(t, func() bool {
		n, _ := pipe.Read(make([]byte, 1))
		return n == 1
	}, 30*time.Second, time.Millisecond)

	require.NoError(t, child.Process.Kill())
	assert.Error(t, child.Wait())
	_, err = io.ReadAll(pipe)
	assert.NoError(t, err, "the pipe ends once no job holds it")
}

func TestConfinedRefusesToStartWhereItCannotConfine(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	for want, cfg := range map[string]shell.Config{
		"Config.HostPaths": {HostPaths: true}, "whole workspace": {Hide: []string{""}}, "paths that exist": {ReadOnly: []string{"none"}}, "is writable": {ReadOnly: []string{dir}},
	} {
		_, err := shell.Confined(dir, cfg)
		assert.ErrorContains(t, err, want)
	}

	t.Setenv("PATH", bin)
	_, err := shell.Confined(dir, shell.Config{})
	assert.ErrorIs(t, err, shell.ErrCannotConfine)
	assert.ErrorContains(t, err, "install the package bubblewrap")

	require.NoError(t, os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\necho no namespaces >&2; exit 1"), 0o700))
	_, err = shell.Confined(dir, shell.Config{})
	assert.ErrorIs(t, err, shell.ErrCannotConfine)
	assert.ErrorContains(t, err, "no namespaces")
	_, err = shell.Confined(bin, shell.Config{})
	assert.ErrorContains(t, err, "choose a project folder")
}

func BenchmarkEmptyCommand(b *testing.B) {
	for name, kind := range map[string]func(string, shell.Config) (*shell.Shell, error){"Local": shell.Local, "Confined": shell.Confined} {
		b.Run(name, func(b *testing.B) {
			s, err := kind(b.TempDir(), shell.Config{})
			require.NoError(b, err)
			defer s.Close()
			for b.Loop() {
				_, err := s.Execute(b.Context(), "true", 0)
				require.NoError(b, err)
			}
		})
	}
}
