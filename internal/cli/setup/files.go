package setup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

// ThreadDir is where an agent that works in a folder finds the files of its thread.
// Large results and old messages go there, and so stay out of the user's folder.
const ThreadDir = "/.deepstep"

// Shell says whether the agent can run commands. It is the value of --shell.
type Shell string

// The kinds of shell.
const (
	NoShell    Shell = ""
	Confined   Shell = "confined"
	Unconfined Shell = "unconfined"
)

var shells = []Shell{NoShell, Confined, Unconfined}

func (s Shell) String() string { return string(s) }

// Type implements pflag.Value.
func (Shell) Type() string { return "string" }

// Set implements pflag.Value.
func (s *Shell) Set(kind string) error {
	if *s = Shell(kind); kind == "off" {
		*s = NoShell
	} else if !slices.Contains(shells, *s) {
		return errors.New("write --shell, --shell=unconfined or --shell=off")
	}
	return nil
}

// OwnFiles are the command's files, which the agent must not touch. Each is an
// absolute path, or empty.
type OwnFiles struct{ Database, Key string }

func (o OwnFiles) paths(config string) []string {
	paths := []string{o.Key, config}
	if o.Database != "" {
		target := resolve(o.Database)
		paths = append(paths, o.Database, target+"-wal", target+"-shm", target+"-journal")
	}
	return missing(paths, []string{""})
}

// openFiles gives the agent its backend.
func (b *Blueprint) openFiles(own OwnFiles) (err error) {
	if b.settings.Dir == "" {
		b.Config.Backend = backend.State()
		return nil
	}
	private := own.paths(b.settings.Config)
	dir, err := openFenced(b.settings.Dir, private)
	if err != nil {
		if cause, ok := errors.AsType[syscall.Errno](err); ok {
			err = cause
		}
		return fmt.Errorf("cannot open the folder %s (%w): name one that exists with `deepstep run --dir`", b.settings.Dir, err)
	}
	b.onClose(func() { _ = dir.Close() }) // every write was synced
	var files backend.Backend = dir
	if b.settings.Shell != NoShell {
		if files, err = b.openShell(dir, private); err != nil {
			return err
		}
	}
	b.Config.Backend, err = backend.Composite(backend.CompositeConfig{
		Default: files, Routes: map[string]backend.Backend{ThreadDir: backend.State()}, ArtifactsRoot: ThreadDir,
	})
	return err
}

func (b *Blueprint) openShell(dir *fencedDir, private []string) (backend.Backend, error) {
	if b.settings.Shell == Unconfined {
		local, err := shell.Local(dir.root, shell.Config{Env: plainEnvironment()})
		if err != nil {
			return nil, err
		}
		b.onClose(func() { _ = local.Close() })
		b.notef("the shell is unconfined: commands can read, change and send all that you can, the database and its key too")
		return struct {
			*fencedDir
			backend.Executor
		}{dir, local}, nil
	}
	confined, err := shell.Confined(dir.root, shell.Config{Hide: private})
	if errors.Is(err, shell.ErrCannotConfine) {
		return nil, fmt.Errorf("%w; or give --shell=unconfined, whose commands have all your rights", err)
	} else if err != nil {
		return nil, err
	}
	b.onClose(func() { _ = confined.Close() })
	return confined, nil
}

// plainEnvironment leaves out the variables that may hold keys, which one `env` would
// put in the thread.
func plainEnvironment() []string {
	plain := []string{"HOME", "LANG", "LC_ALL", "PATH", "TMPDIR", "TZ", "USER", "PATHEXT", "SYSTEMROOT", "TEMP", "USERPROFILE"}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(plain, strings.ToUpper(name))
	})
}

// noteHostPaths explains why paths of skills or memory are about to be skipped.
func (b *Blueprint) noteHostPaths(paths []string) {
	for _, path := range paths {
		if b.settings.Dir == "" {
			b.notef("without --dir, skills and memory are looked for in the thread, not on disk")
		} else if inside, ok := strings.CutPrefix(path, b.settings.Dir+"/"); ok {
			b.notef("skills and memory are looked for inside --dir, so you may mean /%s", inside)
		}
	}
}
