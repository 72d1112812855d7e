package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
)

var errFrozen = fmt.Errorf("%w: your skills and fixed memory cannot be changed. Do not try it another way", fs.ErrPermission)

// frozen is what the parts of a frozen backend share. It never changes once it is made.
type frozen struct {
	// roots are the paths at and below which the copies are the only truth.
	roots []string
	tops  map[string]backend.Entry
	dirs  map[string][]backend.Entry
	files map[string][]byte
	// places says where the roots really are, and contents what was there. Through a
	// link or a second route, other paths lead to them too.
	places   []string
	contents map[string][]byte
}

// Freeze returns b with the copies served in place of the paths that they were read
// from, and with every write to those refused. b must pass Unconfined.
func Freeze(ctx context.Context, b backend.Backend, copies map[string]*Copy) (backend.Backend, error) {
	if len(copies) == 0 {
		return b, nil
	}
	f := &frozen{tops: map[string]backend.Entry{}, dirs: map[string][]backend.Entry{}, files: map[string][]byte{}, contents: map[string][]byte{}}
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		c := copies[name]
		f.roots, f.tops[c.top.Path] = append(f.roots, name, c.top.Path), c.top
		maps.Copy(f.dirs, c.dirs)
		maps.Copy(f.files, c.Files)
	}
	for _, name := range slices.AppendSeq(slices.Sorted(maps.Keys(f.dirs)), maps.Keys(f.files)) {
		dir, part := owner(b, name)
		places, err := locate(ctx, part, path.Join("/", name[len(dir):]))
		if err != nil {
			return nil, err
		}
		for _, place := range places {
			if !slices.ContainsFunc(f.places, func(known string) bool { return pathtree.Within(place, known) }) {
				f.places = append(f.places, place)
			}
			if content, ok := f.files[name]; ok {
				f.contents[place] = content
			}
		}
	}
	routes := parts(b)
	for dir, part := range routes {
		switch p := (&shield{Backend: part, frozen: f, dir: dir}); kindOf(part) {
		case Disk:
			routes[dir] = p
		case Store:
			routes[dir] = rankedShield{p, part.(backend.Ranker)}
		}
	}
	top := routes["/"]
	delete(routes, "/")
	return backend.Composite(backend.CompositeConfig{Default: top, Routes: routes, ArtifactsRoot: backend.ArtifactsRoot(b)})
}

// Frozen reports whether b serves a clean path from a copy.
func Frozen(b backend.Backend, name string) bool {
	for _, part := range parts(b) {
		if p, ok := part.(frozenPart); ok {
			return p.self().covers(name)
		}
	}
	return false
}

func (f *frozen) covers(name string) bool {
	return slices.ContainsFunc(f.roots, func(root string) bool { return pathtree.Within(name, root) })
}

// locate names what a path of a part stands for, whichever part it is reached through:
// as it is spelt, with the links above it followed, and with all followed. Some disks
// ignore letter case and how accents are encoded, so these names do too.
func locate(ctx context.Context, part backend.Backend, name string) ([]string, error) {
	if s, ok := part.(inStore); ok {
		namespace, err := s.Namespace(ctx)
		return []string{path.Join("store:"+strings.Join(namespace, "."), name)}, err
	}
	parent, err := backend.Resolve(ctx, part, path.Dir(name))
	if err != nil {
		return nil, err
	}
	places := []string{name, path.Join(parent, path.Base(name))}
	// A link that leads nowhere can still be deleted, and the part refuses all else.
	if target, err := backend.Resolve(ctx, part, name); err == nil {
		places = append(places, target)
	}
	for i, place := range places {
		places[i] = strings.ToLower(norm.NFC.String(path.Join("disk:"+filepath.ToSlash(part.(onDisk).Root()), place)))
	}
	return places, nil
}

type frozenPart interface{ self() *shield }

// shield stands before one part of a composite, which hands it clean paths.
type shield struct {
	backend.Backend
	*frozen
	dir string
}

type rankedShield struct {
	*shield
	backend.Ranker
}

func (s *shield) self() *shield { return s }

func (s *shield) Resolve(ctx context.Context, name string) (string, error) {
	return backend.Resolve(ctx, s.Backend, name)
}

func (s *shield) List(ctx context.Context, name string) (entries []backend.Entry, err error) {
	outer := path.Join(s.dir, name)
	copied, isDir := s.dirs[outer]
	switch _, isFile := s.files[outer]; {
	case isFile:
		return nil, &fs.PathError{Op: "list", Path: name, Err: backend.ErrNotDir}
	case !isDir && s.covers(outer):
		return nil, &fs.PathError{Op: "list", Path: name, Err: fs.ErrNotExist}
	case !isDir:
		for _, top := range s.tops {
			if path.Dir(top.Path) == outer && top.Path != outer {
				copied = append(copied, top)
			}
		}
		if entries, err = s.Backend.List(ctx, name); err != nil && (len(copied) == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e backend.Entry) bool { return s.covers(path.Join(s.dir, e.Path)) })
	}
	for _, entry := range copied {
		entry.Path = path.Join(name, path.Base(entry.Path))
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b backend.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

func (s *shield) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	outer := path.Join(s.dir, name)
	content, isFile := s.files[outer]
	switch _, isDir := s.dirs[outer]; {
	case isFile:
		return io.NopCloser(bytes.NewReader(content)), nil
	case isDir:
		return nil, &fs.PathError{Op: "read", Path: name, Err: backend.ErrIsDir}
	case s.covers(outer):
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	places, _ := locate(ctx, s.Backend, name) // the part reports the same failure
	for _, place := range places {
		if content, ok := s.contents[place]; ok {
			return io.NopCloser(bytes.NewReader(content)), nil
		}
	}
	return s.Backend.Open(ctx, name)
}

// refuse returns an error if to change name would change, add or remove a frozen file.
func (s *shield) refuse(ctx context.Context, op, name string) error {
	overlap := func(given, known []string) bool {
		return slices.ContainsFunc(given, func(a string) bool {
			return slices.ContainsFunc(known, func(b string) bool { return pathtree.Within(a, b) || pathtree.Within(b, a) })
		})
	}
	places, err := locate(ctx, s.Backend, name)
	if overlap([]string{path.Join(s.dir, name)}, s.roots) || overlap(places, s.places) {
		return &fs.PathError{Op: op, Path: name, Err: errFrozen}
	}
	return err
}

func (s *shield) Write(ctx context.Context, name string, data []byte) error {
	if err := s.refuse(ctx, "write", name); err != nil {
		return err
	}
	return s.Backend.Write(ctx, name, data)
}

func (s *shield) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	if err := s.refuse(ctx, "edit", name); err != nil {
		return err
	}
	return s.Backend.Edit(ctx, name, change)
}

func (s *shield) Delete(ctx context.Context, name string) error {
	if err := s.refuse(ctx, "delete", name); err != nil {
		return err
	}
	return s.Backend.(backend.Deleter).Delete(ctx, name)
}
