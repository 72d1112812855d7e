// Package storage tells what a backend is made of, copies files out of it, and serves
// such copies in place of the originals.
package storage

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/internal/version"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

// The kinds of backend.
const (
	State   = "state"
	Store   = "store"
	Disk    = "disk"
	Shell   = "shell"
	Remote  = "remote"
	Unknown = "unknown"
)

// User is a middleware of the harness that works on a backend. The paths are its
// sources of skills, or its memory files.
type User interface {
	Files() (_ backend.Backend, paths []string)
}

type onDisk interface{ Root() string }

type inStore interface {
	Namespace(ctx context.Context) ([]string, error)
}

// parts returns the backends that b is made of, by the directory at which it shows them.
func parts(b backend.Backend) map[string]backend.Backend {
	all := backend.Routes(b)
	all["/"] = backend.Default(b)
	return all
}

// owner returns the part of b that holds a clean path, and its directory.
func owner(b backend.Backend, path string) (dir string, part backend.Backend) {
	for at, candidate := range parts(b) {
		if pathtree.Within(path, at) && len(at) > len(dir) {
			dir, part = at, candidate
		}
	}
	return dir, part
}

func original(part backend.Backend) backend.Backend {
	if f, ok := part.(frozenPart); ok {
		return f.self().Backend
	}
	return part
}

func kindOf(part backend.Backend) string {
	part = original(part)
	switch ours := version.Covers(part); {
	case ours && strings.HasPrefix(reflect.TypeOf(part).String(), "*remote."):
		return Remote
	case backend.CanExecute(part):
		return Shell
	case !ours:
		return Unknown
	}
	switch part.(type) {
	case onDisk:
		return Disk
	case inStore:
		return Store
	}
	if reflect.TypeOf(part) == reflect.TypeOf(backend.State()) {
		return State
	}
	return Unknown
}

// Describe returns b as a definition records it.
func Describe(b backend.Backend) definition.Backend {
	d := definition.Backend{Kind: kindOf(backend.Default(b)), Routes: map[string]string{}, Artifacts: backend.ArtifactsRoot(b)}
	for dir, part := range backend.Routes(b) {
		d.Routes[dir] = kindOf(part)
	}
	return d
}

// Sharing tells where the file at a clean path lives, and who else sees it.
func Sharing(b backend.Backend, path string) (storage, sharedWith string) {
	switch _, part := owner(b, path); kindOf(part) {
	case State:
		return State, "thread"
	case Store:
		return Store, "namespace"
	case Unknown:
		return Unknown, Unknown
	}
	return Disk, "everyone"
}

// Unconfined returns each reason why a sealed agent cannot work on b.
func Unconfined(b backend.Backend) (problems []error) {
	all := parts(b)
	for _, dir := range slices.Sorted(maps.Keys(all)) {
		var problem string
		switch part := original(all[dir]); kindOf(part) {
		case Shell, Remote:
			problem = "has a shell, whose commands nothing can describe: use backend.Dir"
		case Unknown:
			problem = fmt.Sprintf("is an unknown backend (%T), which may be unconfined: use backend.State, Store or Dir as they are", part)
		case Disk:
			problem = tooWide(part.(onDisk).Root())
		}
		if problem != "" {
			problems = append(problems, fmt.Errorf("a sealed agent's backend at %s %s", dir, problem))
		}
	}
	return problems
}

// tooWide compares files, since a link or another letter case can spell the same one.
func tooWide(root string) string {
	const remedy = ": open a folder that holds only the agent's files"
	if filepath.Dir(root) == root {
		return "is the host's root, and so unconfined" + remedy
	}
	info, err := os.Stat(root)
	if err != nil {
		return "is a directory that can no longer be found" + remedy
	}
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.Abs(home)
	}
	if err != nil {
		return "" // there is no home folder to protect
	}
	resolved, _ := filepath.EvalSymlinks(home)
	for _, dir := range []string{home, resolved} {
		for ; dir != "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if above, err := os.Stat(dir); err == nil && os.SameFile(info, above) {
				return "is a directory at or above the home folder" + remedy
			}
		}
	}
	return ""
}
