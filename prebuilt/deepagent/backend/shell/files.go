package shell

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

var errHidden = fmt.Errorf("%w: it is private, or holds a private file", fs.ErrPermission)

// List implements [backend.Backend]. It leaves out what is hidden.
func (s *Shell) List(ctx context.Context, dir string) ([]backend.Entry, error) {
	resolved, err := s.admit(ctx, "list", dir)
	if err != nil {
		return nil, err
	}
	entries, err := s.files.List(ctx, dir)
	return slices.DeleteFunc(entries, func(e backend.Entry) bool {
		return len(s.hidden) > 0 && s.hides(path.Join(resolved, path.Base(e.Path)))
	}), err
}

// Open implements [backend.Backend].
func (s *Shell) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := s.turns.enter(ctx, fileCall); err != nil {
		return nil, err
	}
	defer s.turns.leave()
	if _, err := s.admit(ctx, "read", name); err != nil {
		return nil, err
	}
	return s.files.Open(ctx, name)
}

// Write implements [backend.Backend].
func (s *Shell) Write(ctx context.Context, name string, data []byte) error {
	if err := s.turns.enter(ctx, fileCall); err != nil {
		return err
	}
	defer s.turns.leave()
	if _, err := s.admit(ctx, "write", name); err != nil {
		return err
	}
	return s.files.Write(ctx, name, data)
}

// Edit implements [backend.Backend].
func (s *Shell) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	if err := s.turns.enter(ctx, fileCall); err != nil {
		return err
	}
	defer s.turns.leave()
	if _, err := s.admit(ctx, "edit", name); err != nil {
		return err
	}
	return s.files.Edit(ctx, name, change)
}

// Delete implements [backend.Deleter].
func (s *Shell) Delete(ctx context.Context, name string) error {
	if err := s.turns.enter(ctx, fileCall); err != nil {
		return err
	}
	defer s.turns.leave()
	if clean, err := backend.Clean(name); err == nil && clean != "/" {
		// A link is removed, not followed, so only its directory is resolved.
		dir, err := s.admit(ctx, "delete", path.Dir(clean))
		if err != nil {
			return err
		}
		target := path.Join(dir, path.Base(clean))
		if slices.ContainsFunc(s.hidden, func(hidden string) bool { return pathtree.Within(hidden, target) }) {
			return &fs.PathError{Op: "delete", Path: clean, Err: errHidden}
		}
	}
	return s.files.Delete(ctx, name)
}

// Resolve implements [backend.Resolver].
func (s *Shell) Resolve(ctx context.Context, name string) (string, error) {
	return s.files.Resolve(ctx, name)
}

// admit refuses a path that leads to something hidden. If anything is hidden, it
// returns where the path leads.
func (s *Shell) admit(ctx context.Context, op, name string) (string, error) {
	if len(s.hidden) == 0 {
		return name, nil
	}
	resolved, err := s.files.Resolve(ctx, name)
	if err == nil && s.hides(resolved) {
		name, _ = backend.Clean(name)
		err = &fs.PathError{Op: op, Path: name, Err: errHidden}
	}
	return resolved, err
}

func (s *Shell) hides(name string) bool {
	return slices.ContainsFunc(s.hidden, func(hidden string) bool { return pathtree.Within(name, hidden) })
}
