package backend

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/state"
)

// State returns a backend that keeps files in the thread, in the channel
// [Files]. It works only with the context of a running task, which sees its own
// writes at once. It is a [Deleter] and a [Ranker] that puts the newest first,
// and its Channels method returns Files.
func State() Backend { return &thread{} }

type thread struct{ locks locks }

func (*thread) Channels() []state.Channel { return []state.Channel{Files} }

func (*thread) Rank(a, b Entry) int { return b.Updated.Compare(a.Updated) }

func (*thread) List(ctx context.Context, path string) (entries []Entry, err error) {
	err = inTree(ctx, "list", path, func(t *tree, path string) error {
		if _, ok := t.Get(path); ok {
			return ErrNotDir
		}
		if !t.isDir(path) {
			return fs.ErrNotExist
		}
		entries = t.appendChildren(nil, pathtree.Inside(path), pathtree.Inside(path))
		slices.SortFunc(entries, byPath)
		return nil
	})
	return entries, err
}

func (*thread) Open(ctx context.Context, path string) (r io.ReadCloser, err error) {
	err = inTree(ctx, "read", path, func(t *tree, path string) error {
		file, err := t.file(path)
		if err == nil {
			r = io.NopCloser(file.reader())
		}
		return err
	})
	return r, err
}

func (s *thread) Write(ctx context.Context, path string, data []byte) error {
	return s.update(ctx, "write", path, func(t *tree, path string) (Update, error) {
		if _, err := t.obstacle(path); err != nil {
			return nil, err
		}
		return t.successor(path, data), nil
	})
}

func (s *thread) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	return s.update(ctx, "edit", path, func(t *tree, path string) (Update, error) {
		file, err := t.file(path)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(file.reader())
		if err != nil {
			return nil, err
		}
		if data, err = change(data); err != nil {
			return nil, err
		}
		return t.successor(path, data), nil
	})
}

func (s *thread) Delete(ctx context.Context, path string) error {
	return s.update(ctx, "delete", path, func(t *tree, path string) (Update, error) {
		if path == "/" {
			return nil, errRoot
		}
		update := t.deletion(path)
		if len(update) == 0 {
			return nil, fs.ErrNotExist
		}
		return update, nil
	})
}

// update writes what decide makes of the current files. The lock keeps the
// goroutines of one task from conflicting with each other.
func (s *thread) update(ctx context.Context, op, path string, decide func(*tree, string) (Update, error)) error {
	return at(ctx, op, path, func(path string) error {
		defer s.locks.lock(path)()
		t, err := readTree(ctx)
		if err != nil {
			return err
		}
		update, err := decide(t, path)
		if err != nil {
			return err
		}
		return graph.Write(ctx, Files.Write(update))
	})
}

func inTree(ctx context.Context, op, path string, do func(*tree, string) error) error {
	return at(ctx, op, path, func(path string) error {
		t, err := readTree(ctx)
		if err != nil {
			return err
		}
		return do(t, path)
	})
}

func readTree(ctx context.Context) (*tree, error) {
	files, err := Files.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("files in state need a running graph that has the channel backend.Files: %w", err)
	}
	return &tree{files}, nil
}

func (t *tree) file(path string) (File, error) {
	if file, ok := t.Get(path); ok {
		return file, nil
	}
	if t.isDir(path) {
		return File{}, ErrIsDir
	}
	return File{}, fs.ErrNotExist
}

// successor returns the update that makes data the next version of path.
func (t *tree) successor(path string, data []byte) Update {
	file := newFile(string(data))
	file.Updated = time.Now().UTC()
	file.Created = file.Updated
	if old, ok := t.Get(path); ok {
		file.Created = old.Created
	}
	return Update{path: {File: file, Base: t.version(path)}}
}

// deletion returns the update that removes path. It names each file that it
// saw, so one that a sibling adds meanwhile survives.
func (t *tree) deletion(path string) Update {
	update := Update{}
	if file, ok := t.Get(path); ok {
		update[path] = &Change{Base: file.hash(), Deleted: true}
	}
	for below, file := range t.Prefix(pathtree.Inside(path)) {
		update[below] = &Change{Base: file.hash(), Deleted: true}
	}
	return update
}

// largeDir is the number of files at which leaping over a directory begins to
// cost less than stepping through it.
const largeDir = 1024

// appendChildren adds the children of dir whose path starts with prefix.
func (t *tree) appendChildren(entries []Entry, dir, prefix string) []Entry {
	child, files := "", 0
	for path, file := range t.Prefix(prefix) {
		name, _, nested := strings.Cut(path[len(dir):], "/")
		switch {
		case !nested:
			entries = append(entries, Entry{Path: path, Size: file.size(), Updated: file.Updated})
		case name != child:
			child, files = name, 1
			entries = append(entries, Entry{Path: dir + name, IsDir: true})
		case files < largeDir:
			files++
		default:
			// A Map seeks only to a prefix, so visit each one that sorts later.
			passed := dir + name + "/"
			for i := len(passed) - 1; i >= len(prefix); i-- {
				for b := passed[i]; b < math.MaxUint8; b++ {
					entries = t.appendChildren(entries, dir, passed[:i]+string([]byte{b + 1}))
				}
			}
			return entries
		}
	}
	return entries
}
