// Package sandbox makes a full backend out of a sandbox that can only run a
// command, take a file and give a file: a container, a virtual machine, or a
// hosted service.
//
// The other side needs a POSIX shell and the usual tools, as coreutils or BusyBox
// have them: cat, cksum or md5sum, cp, find, gzip, head, mkdir, mv, readlink, rm,
// stat and tar.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// Sandbox is the other machine. Its methods are safe for concurrent use, and its
// paths are that machine's own, and absolute.
type Sandbox interface {
	// Execute runs a command in a POSIX shell, and stops it at the timeout.
	backend.Executor

	// Upload creates a file in a directory that exists.
	Upload(ctx context.Context, path string, data []byte) error

	// Download streams a regular file. The caller closes it.
	Download(ctx context.Context, path string) (io.ReadCloser, error)
}

// Config places a backend in its sandbox. Both paths are absolute, and exist.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Root is the directory that the backend presents as "/", and in which
	// commands start. Empty means the sandbox's own root, and that commands start
	// wherever the sandbox starts them.
	Root string

	// TempDir holds files on their way in or out. Empty means "/tmp".
	TempDir string
}

// New returns a backend on sandbox that is also a [backend.Executor], a
// [backend.Deleter] and a [backend.Resolver]. It makes no call to the sandbox.
func New(sandbox Sandbox, config Config) (backend.Backend, error) {
	config.TempDir = cmp.Or(config.TempDir, "/tmp")
	switch {
	case sandbox == nil:
		return nil, errors.New("sandbox: the Sandbox is nil: pass your client of the service")
	case config.Root != "" && !path.IsAbs(config.Root):
		return nil, fmt.Errorf("sandbox: Config.Root is %q; it must start with a slash", config.Root)
	case !path.IsAbs(config.TempDir):
		return nil, fmt.Errorf("sandbox: Config.TempDir is %q; it must start with a slash", config.TempDir)
	}
	return &adapter{sandbox: sandbox, config: config}, nil
}

type adapter struct {
	sandbox Sandbox
	config  Config
	// editing is held alone by an edit, and shared by other changes.
	editing sync.RWMutex
}

func (a *adapter) Execute(ctx context.Context, command string, timeout time.Duration) (backend.Execution, error) {
	if observe.Replaying(ctx) {
		return backend.Execution{}, observe.ErrReplaying
	}
	if a.config.Root != "" {
		command = "cd " + shellescape.Quote(a.config.Root) + " || exit\n" + command
	}
	return a.sandbox.Execute(ctx, command, timeout)
}

func (a *adapter) Resolve(ctx context.Context, name string) (resolved string, err error) {
	err = at(ctx, "resolve", name, func(name string) error {
		out, err := a.call(ctx, resolveScript, name)
		resolved = path.Join("/", out)
		return err
	})
	return resolved, err
}

func (a *adapter) Open(ctx context.Context, name string) (r io.ReadCloser, err error) {
	err = at(ctx, "read", name, func(name string) error {
		if r = a.searchOf(ctx).open(ctx, a, name); r != nil {
			return nil
		}
		source, err := a.call(ctx, locateScript, name)
		if err == nil {
			r, err = a.sandbox.Download(ctx, source)
		}
		return err
	})
	return r, err
}

// at runs one operation on the clean form of name, and names that path in its
// error.
func at(ctx context.Context, op, name string, do func(name string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	name, err := backend.Clean(name)
	if err != nil {
		return err
	}
	if err := do(name); err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}
