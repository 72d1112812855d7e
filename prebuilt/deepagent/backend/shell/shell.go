// Package shell has backends that are a directory on disk and a shell that
// starts in it. [Local] runs commands with all the rights of this process.
// [Confined] keeps them inside the directory.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

const (
	defaultTimeout   = 2 * time.Minute
	defaultMaxOutput = 100_000
	leastMaxOutput   = 200
)

// Config tunes a shell. Its zero value suits both kinds.
type Config struct {
	// Timeout stops a command that sets none of its own. Zero means 2 minutes.
	Timeout time.Duration

	// MaxOutput caps a command's output, in bytes, by dropping the middle. Zero
	// means 100,000; the least is 200.
	MaxOutput int

	// Env holds the commands' variables, each as "NAME=value". They get none of
	// this process's, which often hold keys, unless InheritEnv is set.
	Env        []string
	InheritEnv bool

	// HostPaths makes the backend's "/" the host's, so that file tools and
	// commands name a file alike. Only for [Local].
	HostPaths bool

	// Network lets commands use the host's network. Only for [Confined].
	Network bool

	// ReadOnly names further paths that commands may read, such as a toolchain
	// in the home folder. Only for [Confined].
	ReadOnly []string

	// Hide names files and folders that neither commands nor the backend's own
	// methods can read or change. Each is absolute, or relative to the workspace.
	// One that is missing from the workspace is created as an empty file before a
	// command runs, so that the command cannot supply it. Only for [Confined].
	Hide []string
}

func (c Config) check() error {
	switch {
	case c.Timeout < 0:
		return fmt.Errorf("shell: Config.Timeout is %v; it must be positive, or zero for the default", c.Timeout)
	case c.MaxOutput != 0 && c.MaxOutput < leastMaxOutput:
		return fmt.Errorf("shell: Config.MaxOutput is %d; it must be 0 or at least %d", c.MaxOutput, leastMaxOutput)
	}
	for i, variable := range c.Env {
		if strings.Index(variable, "=") < 1 || strings.Contains(variable, "\x00") {
			// The text may be a key, so it is not shown.
			return fmt.Errorf("shell: Config.Env[%d] must have the form NAME=value", i)
		}
	}
	return nil
}

// Shell is a [backend.Backend] that is also an Executor, a Deleter and a
// Resolver. The caller closes it.
type Shell struct {
	files *backend.Directory
	// dir is where commands start: an absolute path with no links.
	dir       string
	env       []string
	timeout   time.Duration
	maxOutput int
	// jail is nil for a local shell.
	jail *jail
	// hidden holds paths of the backend.
	hidden []string
	// turns is nil if nothing is hidden.
	turns *turns
}

// Local opens an existing directory, or the working directory if dir is empty.
// Its commands are not confined: they can read, change and send anything that
// this process can.
func Local(dir string, config Config) (*Shell, error) {
	if config.Network || len(config.ReadOnly) > 0 || len(config.Hide) > 0 {
		return nil, errors.New("shell: Config.Network, ReadOnly and Hide mean nothing to Local, which confines nothing: use Confined")
	}
	return open(dir, config)
}

// open gives commands the variables in preset, unless config.Env replaces them.
func open(dir string, config Config, preset ...string) (*Shell, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("shell: open the directory: %w", err)
	}
	files, err := backend.Dir(dir)
	if err == nil && config.HostPaths {
		_ = files.Close()
		files, err = backend.Dir(filepath.VolumeName(dir) + string(filepath.Separator))
	}
	if err != nil {
		return nil, fmt.Errorf("shell: %w", err)
	}
	var inherited []string
	if config.InheritEnv {
		inherited = os.Environ()
	}
	return &Shell{
		files: files,
		dir:   dir,
		// Never nil, which would make a command inherit everything.
		env:       append([]string{}, slices.Concat(inherited, preset, config.Env)...),
		timeout:   cmp.Or(config.Timeout, defaultTimeout),
		maxOutput: cmp.Or(config.MaxOutput, defaultMaxOutput),
	}, nil
}

// Close releases the directory. It does not stop commands: cancel their context.
func (s *Shell) Close() error { return s.files.Close() }
