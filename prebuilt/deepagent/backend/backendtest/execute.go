package backendtest

import (
	"context"
	"io/fs"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// withShell runs a check only on a backend that can execute.
func withShell(check func(*fixture, backend.Executor)) func(*fixture) {
	return func(f *fixture) {
		if backend.CanExecute(f.b) {
			check(f, f.b.(backend.Executor))
		}
	}
}

// run returns the output of a command that must succeed.
func (f *fixture) run(shell backend.Executor, command string) string {
	f.Helper()
	result, err := shell.Execute(f.ctx, command, 0)
	require.NoError(f, err)
	require.Zero(f, result.ExitCode, result.Output)
	return result.Output
}

func executing(f *fixture, shell backend.Executor) {
	result, err := shell.Execute(f.ctx, "echo out\necho problem >&2; exit 3 # a comment", 0)
	require.NoError(f, err, "a command that fails is no error")
	assert.Regexp(f, "(?s)out.*problem|problem.*out", result.Output)
	assert.Equal(f, backend.Execution{Output: result.Output, ExitCode: 3}, result)
	assert.Empty(f, f.run(shell, "cat"), "there is no input")
}

func sharedFiles(f *fixture, shell backend.Executor) {
	f.write("/script", "echo one")
	f.run(shell, "chmod +x script")
	require.NoError(f, f.b.Edit(f.ctx, "/script", appending(" two")))
	f.run(shell, "mkdir dir && ./script >dir/out")
	assert.Equal(f, "one two\n", f.read("/dir/out"))
	assert.Equal(f, []string{"/dir/", "/script"}, f.list("/"))
}

func stopping(f *fixture, shell backend.Executor) {
	const (
		patience = 200 * time.Millisecond
		// The job ends by itself, in case the backend fails to end it.
		command = `(n=0; while [ $((n += 1)) -lt 500 ]; do echo >>beats; sleep 0.02; done) >/dev/null 2>&1 & sleep 10`
	)
	f.write("/beats", "")
	result, err := shell.Execute(f.ctx, command, patience)
	require.NoError(f, err, "a command that times out is no error")
	assert.True(f, result.TimedOut)
	assert.Equal(f, 124, result.ExitCode)

	ctx, cancel := context.WithTimeout(f.ctx, patience)
	defer cancel()
	_, err = shell.Execute(ctx, command, 0)
	assert.ErrorIs(f, err, context.DeadlineExceeded)
	_, err = shell.Execute(ctx, "touch late", 0)
	assert.ErrorIs(f, err, context.DeadlineExceeded)
	assert.Equal(f, []string{"/beats"}, f.list("/"))

	assert.Eventually(f, func() bool {
		before := backend.Download(f.ctx, f.b, "/beats")[0]
		time.Sleep(patience)
		after := backend.Download(f.ctx, f.b, "/beats")[0]
		return after.Err == nil && len(before.Data) == len(after.Data)
	}, 5*time.Second, time.Millisecond, "a background job outlived its command")
}

func links(f *fixture, shell backend.Executor) {
	f.write("/real/file", "needle")
	f.run(shell, `ln -s real dir && ln -s "$(pwd -P)/real/file" absolute && ln -s real/new ahead && ln -s loop loop && ln -s ../backendtest-outside out`)

	for path, want := range map[string]string{"/dir/a/b": "/real/a/b", "/absolute": "/real/file", "/ahead": "/real/new"} {
		assert.Equal(f, want, f.resolve(path))
	}
	assert.Equal(f, []string{"/absolute", "/ahead", "/dir/", "/loop", "/out", "/real/"}, f.list("/"))
	assert.Equal(f, []string{"/dir/file"}, f.list("/dir"))
	assert.Equal(f, "/dir/file", f.call("grep", args{"pattern": "needle", "path": "/dir"}))
	assert.Contains(f, f.call("grep", args{"pattern": "needle"}), "/absolute\n/real/file")

	for path, want := range map[string]error{"/out/a": fs.ErrPermission, "/loop/a": backend.ErrInvalidPath} {
		errs := f.each(f.ctx, path)
		_, errs["Resolve"] = backend.Resolve(f.ctx, f.b, path)
		for op, err := range errs {
			assert.ErrorIs(f, err, want, "%s %s", op, path)
		}
	}

	f.write("/absolute", "changed")
	if backend.CanDelete(f.b) {
		require.NoError(f, f.b.(backend.Deleter).Delete(f.ctx, "/dir"))
		require.NoError(f, f.b.(backend.Deleter).Delete(f.ctx, "/absolute"))
	}
	assert.Equal(f, "changed", f.read("/real/file"), "a write follows a link, and a deletion does not")
}
