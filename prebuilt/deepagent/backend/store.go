package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/store"
)

// StoreConfig describes a [Store] backend.
type StoreConfig struct {
	// Namespace says whose files a call works on. It is required, and is asked on
	// each call, so it can use [graph.RunContextOf]. A part has letters, digits and
	// "-_.@+:~". Since the store allows no dot, that is saved as "%2E".
	Namespace func(ctx context.Context) ([]string, error)

	// Store holds the files. Nil means the store of the running graph, and then
	// the backend works only inside a run.
	Store *store.Store
}

// Store returns a backend that keeps files in the long-term store, where every
// thread sees them. Each is one item: its key is the path and its value a
// [File]. The backend is a [Deleter], and a [Ranker] that puts the newest first.
func Store(config StoreConfig) (Backend, error) {
	if config.Namespace == nil {
		return nil, errors.New("backend: StoreConfig.Namespace is nil: set it to a function that says whose files these are")
	}
	return &stored{config}, nil
}

type stored struct{ config StoreConfig }

// storeLocks is shared because several backends can hold one namespace.
var storeLocks locks

func (*stored) Rank(a, b Entry) int { return b.Updated.Compare(a.Updated) }

func (s *stored) List(ctx context.Context, path string) (entries []Entry, err error) {
	err = s.on(ctx, "list", path, func(sh shelf, path string) error {
		items, err := sh.below(ctx, path)
		switch {
		case err != nil:
			return err
		case len(items) > 0 || path == "/":
			entries = childrenOf(path, items)
			return nil
		}
		if found, err := sh.has(ctx, path); err != nil {
			return err
		} else if found {
			return ErrNotDir
		}
		return fs.ErrNotExist
	})
	return entries, err
}

func (s *stored) Open(ctx context.Context, path string) (r io.ReadCloser, err error) {
	err = s.on(ctx, "read", path, func(sh shelf, path string) error {
		file, err := sh.file(ctx, path)
		if err == nil {
			r = io.NopCloser(file.reader())
		}
		return err
	})
	return r, err
}

func (s *stored) Write(ctx context.Context, path string, data []byte) error {
	return s.update(ctx, "write", path, func(sh shelf, path string) error {
		created := time.Now().UTC()
		item, found, err := sh.store.Get(ctx, sh.namespace, path)
		if found {
			created = item.Created
		} else if err == nil {
			err = sh.obstacle(ctx, path)
		}
		if err != nil {
			return err
		}
		return sh.put(ctx, path, data, created)
	})
}

func (s *stored) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	return s.update(ctx, "edit", path, func(sh shelf, path string) error {
		old, err := sh.file(ctx, path)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(old.reader())
		if err != nil {
			return err
		}
		if data, err = change(data); err != nil {
			return err
		}
		// The lock does not reach other processes.
		if now, err := sh.file(ctx, path); errors.Is(err, fs.ErrNotExist) || err == nil && !now.sameContent(old) {
			return ErrChanged
		} else if err != nil {
			return err
		}
		return sh.put(ctx, path, data, old.Created)
	})
}

func (s *stored) Delete(ctx context.Context, path string) error {
	return s.update(ctx, "delete", path, func(sh shelf, path string) error {
		if path == "/" {
			return errRoot
		}
		if found, err := sh.has(ctx, path); err != nil {
			return err
		} else if found {
			return sh.store.Delete(ctx, sh.namespace, path)
		}
		items, err := sh.below(ctx, path)
		if err == nil && len(items) == 0 {
			return fs.ErrNotExist
		}
		for _, item := range items {
			if err := sh.store.Delete(ctx, sh.namespace, item.Key); err != nil {
				return err
			}
		}
		return err
	})
}

// update makes the writers of one namespace take turns.
func (s *stored) update(ctx context.Context, op, path string, do func(shelf, string) error) error {
	return s.on(ctx, op, path, func(sh shelf, path string) error {
		defer storeLocks.lock(strings.Join(sh.namespace, "."))()
		return do(sh, path)
	})
}

func (s *stored) on(ctx context.Context, op, path string, do func(shelf, string) error) error {
	return at(ctx, op, path, func(path string) (err error) {
		if len(path) > store.MaxNameSize {
			return fmt.Errorf("%w: it is over %d bytes long", ErrInvalidPath, store.MaxNameSize)
		}
		sh := shelf{owner: s, store: s.config.Store}
		if sh.store == nil {
			if sh.store, err = graph.Store(ctx); err != nil {
				return fmt.Errorf("StoreConfig.Store is nil, so files need the store of a running graph: %w", err)
			}
		}
		if sh.namespace, err = s.Namespace(ctx); err != nil {
			return fmt.Errorf("StoreConfig.Namespace: %w", err)
		}
		return do(sh, path)
	})
}

var namespacePart = regexp.MustCompile(`^[A-Za-z0-9_.@+:~-]+$`)

// Namespace returns the labels under which a call's files are kept.
func (s *stored) Namespace(ctx context.Context) ([]string, error) {
	parts, err := s.config.Namespace(ctx)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, errors.New("it has no parts: return at least one")
	}
	labels := slices.Clone(parts)
	for i, part := range parts {
		if !namespacePart.MatchString(part) {
			return nil, fmt.Errorf("part %d is %q: use one or more letters, digits or any of -_.@+:~", i+1, part)
		}
		labels[i] = strings.ReplaceAll(part, ".", "%2E")
	}
	return labels, nil
}
