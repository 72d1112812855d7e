package backend

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// Files is the channel in which [State] keeps files, by absolute path. [Put]
// writes to it and [Contents] reads it.
//
// Each unresolved [Conflict] adds an index entry, whose key does not start with
// a slash. Range over Prefix("/") to see only files.
var Files = state.Reduce("files", reducers.Func(apply))

// Update changes [Files], by path. A nil Change deletes a file. In JSON it is an
// object from path to file or null.
type Update map[string]*Change

// Change is a new version of a file.
type Change struct {
	File
	// Base identifies the version that the writer saw, and is set by [State].
	// If the file has moved on since, the result is a [Conflict]. Without a
	// Base, the change replaces whatever is there.
	Base string `json:"base,omitempty"`
	// Deleted makes the change a deletion which, unlike nil, can have a Base.
	Deleted bool `json:"deleted,omitempty"`
}

// noFile is the Base of a writer that saw no file.
const noFile = "none"

// tree reads the content of Files as a file system. A directory exists for as
// long as a file is below it.
type tree struct{ state.Map[File] }

func apply(files state.Map[File], update Update) (state.Map[File], error) {
	changes, err := update.normalized()
	if err != nil {
		return files, err
	}
	t := &tree{files}
	paths := slices.Sorted(maps.Keys(changes))
	// Deletions go first, so that one update can turn a directory into a file.
	for _, deletions := range []bool{true, false} {
		for _, path := range paths {
			switch change := changes[path]; {
			case change.Deleted != deletions:
			case change.Base != "":
				t.merge(path, change)
			case change.Deleted:
				t.remove(path)
			default:
				if obstacle, err := t.obstacle(path); err != nil {
					return files, fmt.Errorf("write %s: %s: %w", path, obstacle, err)
				}
				t.put(path, change.File)
			}
		}
	}
	return t.Map, nil
}

func (u Update) normalized() (map[string]Change, error) {
	changes := make(map[string]Change, len(u))
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if isIndexKey(name) {
			continue // One run's files are another's input; put rebuilds the index.
		}
		path, err := Clean(name)
		if err != nil {
			return nil, err
		}
		if _, twice := changes[path]; twice {
			return nil, fmt.Errorf("%w: one update spells %s in two ways", ErrInvalidPath, path)
		}
		change := Change{Deleted: true}
		if u[name] != nil {
			change = *u[name]
		}
		if change.File, err = change.normalized(); err != nil {
			return nil, fmt.Errorf("write %s: %w", path, err)
		}
		changes[path] = change
	}
	return changes, nil
}

// put stores a version, which inherits what outlasts a file's content.
func (t *tree) put(path string, file File) {
	if old, ok := t.Get(path); ok {
		file.ConflictWith = old.ConflictWith
		if !old.Created.IsZero() {
			file.Created = old.Created
		}
	}
	if file.ConflictWith != "" {
		t.Map = t.Set(indexKey(file.ConflictWith, path), File{Encoding: encodingText})
	}
	t.Map = t.Set(path, file)
}

func (t *tree) remove(path string) {
	if old, _ := t.Get(path); old.ConflictWith != "" {
		t.Map = t.Delete(indexKey(old.ConflictWith, path))
	}
	t.Map = t.Delete(path)
}

// version returns the Base of a change that builds on what is now at path.
func (t *tree) version(path string) string {
	if file, ok := t.Get(path); ok {
		return file.hash()
	}
	return noFile
}

func (t *tree) isDir(path string) bool {
	for range t.Prefix(pathtree.Inside(path)) {
		return true
	}
	return path == "/"
}

// obstacle returns what keeps a file from being stored at path, and why.
func (t *tree) obstacle(path string) (string, error) {
	if t.isDir(path) {
		return path, ErrIsDir
	}
	for dir := parent(path); dir != "/"; dir = parent(dir) {
		if _, ok := t.Get(dir); ok {
			return dir, ErrNotDir
		}
	}
	return "", nil
}
