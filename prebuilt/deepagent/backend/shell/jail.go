package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// system is what programs need in order to run. Of /etc it has only the parts
// that hold no secret.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
	"/etc/hosts", "/etc/resolv.conf", "/etc/protocols", "/etc/services", "/etc/localtime", "/etc/os-release",
	"/etc/mime.types", "/etc/fonts", "/etc/java*", "/etc/python3*", "/etc/crypto-policies",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
}

// jail builds the arguments of bubblewrap. Its paths are absolute.
type jail struct {
	bwrap     string
	workspace string
	network   bool
	// readOnly maps each path that commands can read to its source on the host.
	readOnly map[string]string
	hidden   []string
}

func newJail(bwrap, workspace string, config Config) (*jail, error) {
	j := &jail{workspace: workspace, network: config.Network, readOnly: map[string]string{}}
	var err error
	if j.bwrap, err = filepath.EvalSymlinks(bwrap); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotConfine, err)
	}
	if pathtree.Within(j.bwrap, workspace) {
		return nil, fmt.Errorf("shell: the workspace %s holds bubblewrap itself, which a command could replace: choose a project folder", workspace)
	}
	for _, pattern := range system {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			if source, err := filepath.EvalSymlinks(name); err == nil {
				j.readOnly[name] = source
			}
		}
	}
	for _, name := range config.ReadOnly {
		name = j.absolute(name)
		source, err := filepath.EvalSymlinks(name)
		if err != nil {
			return nil, fmt.Errorf("shell: Config.ReadOnly must name paths that exist: %w", err)
		}
		if pathtree.Within(source, workspace) || pathtree.Within(name, workspace) {
			return nil, fmt.Errorf("shell: Config.ReadOnly names %s, but all of the workspace is writable: name only paths outside it", name)
		}
		j.readOnly[name] = source
	}
	for _, name := range config.Hide {
		hidden, err := realPath(j.absolute(name))
		if err != nil {
			return nil, fmt.Errorf("shell: Config.Hide: %w", err)
		}
		if pathtree.Within(workspace, hidden) {
			return nil, fmt.Errorf("shell: Config.Hide names %q, which holds the whole workspace: name files in it", name)
		}
		j.hidden = append(j.hidden, hidden)
	}
	j.hidden = outermost(j.hidden)
	return j, nil
}

func (j *jail) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(j.workspace, name)
}

// realPath follows the links in as much of name as exists.
func realPath(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if _, err := os.Lstat(name); err == nil {
		return "", fmt.Errorf("%s is a link that leads nowhere: name its target", name)
	}
	dir, err := realPath(filepath.Dir(name))
	return filepath.Join(dir, filepath.Base(name)), err
}

// outermost drops each path that another one covers.
func outermost(names []string) (kept []string) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if !slices.ContainsFunc(kept, func(dir string) bool { return pathtree.Within(name, dir) }) {
			kept = append(kept, name)
		}
	}
	return kept
}

// launcher returns the command line that a confined command follows. Later
// mounts cover earlier ones.
func (j *jail) launcher(masks []string) []string {
	args := []string{j.bwrap, "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--tmpfs", "/tmp"}
	if j.network {
		args = append(args, "--share-net")
	}
	for _, name := range outermost(slices.Collect(maps.Keys(j.readOnly))) {
		args = append(args, "--ro-bind", j.readOnly[name], name)
	}
	return slices.Concat(args,
		[]string{"--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--bind", j.workspace, j.workspace},
		masks,
		[]string{"--remount-ro", "/", "--chdir", j.workspace, "--"})
}

// masks returns the mounts that cover the hidden paths, wherever they would show.
func (j *jail) masks() ([]string, error) {
	var covers []string
	pinned := map[string]bool{}
	for _, hidden := range j.hidden {
		var places []string
		if pathtree.Within(hidden, j.workspace) {
			if err := reserve(hidden); err != nil {
				return nil, fmt.Errorf("hide a private file from the command: %w", err)
			}
			places = append(places, hidden)
			for dir := filepath.Dir(hidden); dir != j.workspace; dir = filepath.Dir(dir) {
				pinned[dir] = true
			}
		}
		for name, source := range j.readOnly {
			if pathtree.Within(hidden, source) {
				places = append(places, filepath.Join(name, hidden[len(source):]))
			}
		}
		info, err := os.Lstat(hidden)
		for _, place := range outermost(places) {
			switch {
			case err != nil: // It is missing, from a folder that is read-only.
			case info.IsDir():
				covers = append(covers, "--tmpfs", place, "--remount-ro", place)
			default:
				covers = append(covers, "--ro-bind", os.DevNull, place)
			}
		}
	}
	// A mount point cannot be renamed. Any other folder above a hidden file could
	// be, and the next command would find the file under its new name.
	var pins []string
	for _, dir := range slices.Sorted(maps.Keys(pinned)) {
		pins = append(pins, "--bind", dir, dir)
	}
	return append(pins, covers...), nil
}

// reserve creates an empty file unless name exists. It never opens one that
// does, since closing it would release the locks of a database in this process.
func reserve(name string) error {
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
