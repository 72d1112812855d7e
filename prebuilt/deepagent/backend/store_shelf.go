package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/dircache"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/store"
)

// shelf reads one namespace of a store as a file system. A directory exists for
// as long as a file is below it.
type shelf struct {
	owner     *stored
	store     *store.Store
	namespace []string
}

func (s shelf) has(ctx context.Context, path string) (bool, error) {
	_, found, err := s.store.Get(ctx, s.namespace, path)
	return found, err
}

func (s shelf) file(ctx context.Context, path string) (File, error) {
	item, found, err := s.store.Get(ctx, s.namespace, path)
	if err != nil {
		return File{}, err
	} else if found {
		return fileOf(item)
	}
	if err := s.obstacle(ctx, path); err != nil && !errors.Is(err, ErrNotDir) {
		return File{}, err
	}
	return File{}, fs.ErrNotExist
}

func (s shelf) put(ctx context.Context, path string, data []byte, created time.Time) error {
	file := newFile(string(data))
	file.Created, file.Updated = created, time.Now().UTC()
	return store.Put(ctx, s.store, s.namespace, path, file)
}

// obstacle returns what keeps a new file from being stored at path.
func (s shelf) obstacle(ctx context.Context, path string) error {
	items, err := s.items(ctx)
	if err != nil {
		return err
	}
	if path == "/" || len(withPrefix(items, pathtree.Inside(path))) > 0 {
		return ErrIsDir
	}
	for dir := parent(path); dir != "/"; dir = parent(dir) {
		if _, found := slices.BinarySearchFunc(items, dir, byKey); found {
			return ErrNotDir
		}
	}
	return nil
}

func (s shelf) below(ctx context.Context, dir string) ([]store.Item, error) {
	items, err := s.items(ctx)
	return withPrefix(items, pathtree.Inside(dir)), err
}

// scanMemo lets a search read a namespace once, rather than for each directory.
type scanMemo struct {
	once  sync.Once
	items []store.Item
	err   error
}

// items returns the files of the namespace, sorted by key.
func (s shelf) items(ctx context.Context) ([]store.Item, error) {
	memo := dircache.Memo[scanMemo](ctx, s.owner)
	if memo == nil {
		return s.scan(ctx)
	}
	memo.once.Do(func() { memo.items, memo.err = s.scan(ctx) })
	return memo.items, memo.err
}

func (s shelf) scan(ctx context.Context) ([]store.Item, error) {
	items, err := s.store.Search(ctx, store.Query{Prefix: s.namespace, Limit: math.MaxInt})
	return slices.DeleteFunc(items, func(item store.Item) bool {
		// A longer namespace has another owner, and another key is not a file.
		path, _ := Clean(item.Key)
		return len(item.Namespace) > len(s.namespace) || path != item.Key || path == "/"
	}), err
}

func byKey(item store.Item, key string) int { return strings.Compare(item.Key, key) }

func withPrefix(items []store.Item, prefix string) []store.Item {
	start, _ := slices.BinarySearchFunc(items, prefix, byKey)
	end, _ := slices.BinarySearchFunc(items, prefix+"\xff", byKey) // No key has this byte.
	return items[start:end]
}

// childrenOf lists dir, given the items below it.
func childrenOf(dir string, items []store.Item) (entries []Entry) {
	for len(items) > 0 {
		name, _, nested := strings.Cut(items[0].Key[len(pathtree.Inside(dir)):], "/")
		entry, taken := Entry{Path: pathtree.Inside(dir) + name, IsDir: nested}, 1
		if nested {
			taken = len(withPrefix(items, pathtree.Inside(entry.Path)))
		} else {
			file, err := fileOf(items[0])
			entry.Size, entry.Updated, entry.IsSpecial = file.size(), file.Updated, err != nil
		}
		entries, items = append(entries, entry), items[taken:]
	}
	slices.SortFunc(entries, byPath)
	return entries
}

// fileOf reads an item, which may have been put by hand.
func fileOf(item store.Item) (File, error) {
	var value struct {
		Content  *string `json:"content"`
		Encoding string  `json:"encoding"`
	}
	if err := json.Unmarshal(item.Value, &value); err != nil || value.Content == nil {
		return File{}, errors.New(`the stored item is not a file: its value must be like {"content": "text"}`)
	}
	file, err := File{Content: *value.Content, Encoding: value.Encoding, Created: item.Created, Updated: item.Updated}.normalized()
	if err != nil {
		return File{}, fmt.Errorf("the stored item is not a file: %w", err)
	}
	return file, nil
}
