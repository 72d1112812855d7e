package shell

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// ErrCannotConfine means that this machine cannot run a [Confined] shell.
var ErrCannotConfine = errors.New("shell: cannot confine commands")

// Confined opens an existing directory, or the working directory if dir is
// empty, as the only place that commands can change. They can also read the
// system's programs, and have an empty /tmp, which is their home. They see no
// other file or process, have no network, and leave no process behind.
//
// It needs Linux and bubblewrap, and tries them once: if they do not work, the
// error matches [ErrCannotConfine]. It never falls back to less.
func Confined(dir string, config Config) (*Shell, error) {
	if config.HostPaths {
		return nil, errors.New("shell: Config.HostPaths would open the whole host to the file tools: unset it, or use Local")
	}
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w on %s, since bubblewrap needs Linux: use a container or a remote sandbox", ErrCannotConfine, runtime.GOOS)
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, fmt.Errorf("%w: install the package bubblewrap (%w)", ErrCannotConfine, err)
	}
	preset := []string{"HOME=/tmp", "TMPDIR=/tmp"}
	if !config.InheritEnv {
		preset = append(preset, "PATH=/usr/local/bin:/usr/bin:/bin")
	}
	s, err := open(dir, config, preset...)
	if err != nil {
		return nil, err
	}
	if err := s.confine(bwrap, config); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Shell) confine(bwrap string, config Config) (err error) {
	if s.jail, err = newJail(bwrap, s.dir, config); err != nil {
		return err
	}
	for _, hidden := range s.jail.hidden {
		if pathtree.Within(hidden, s.dir) {
			s.hidden, s.turns = append(s.hidden, hidden[len(s.dir):]), &turns{}
		}
	}
	trial, err := s.run(context.Background(), s.jail.launcher(nil), "true", 30*time.Second)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCannotConfine, err)
	}
	if trial.ExitCode != 0 {
		return fmt.Errorf("%w: bubblewrap exited with code %d (%s): allow it to create user namespaces, which containers and AppArmor often forbid",
			ErrCannotConfine, trial.ExitCode, strings.TrimSpace(trial.Output))
	}
	return nil
}
