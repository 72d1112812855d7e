package backend

import (
	"context"
	"fmt"
	"iter"
	"path"
	"strings"
)

// Conflict records that two writers, such as parallel sub-agents, changed one
// path of [Files] without seeing each other's work. Deleting the copy resolves
// it.
type Conflict struct {
	// Path holds the first writer's version. If either writer deleted the
	// file, it holds nothing.
	Path string `json:"path"`
	// Copy holds the other version, as in "/notes.conflict-1.md".
	Copy string `json:"copy"`
}

// String describes the conflict and its remedy in words fit for a model.
func (c Conflict) String() string {
	return fmt.Sprintf("%[1]s was changed or deleted by two writers at once, and one version was kept as %[2]s. "+
		"Merge what is needed into %[1]s, then delete %[2]s.", c.Path, c.Copy)
}

// Conflicts returns the unresolved conflicts that the running task sees. Its
// cost does not depend on the number of files.
func Conflicts(ctx context.Context) ([]Conflict, error) {
	t, err := readTree(ctx)
	if err != nil {
		return nil, err
	}
	var conflicts []Conflict
	for key := range t.Prefix(indexPrefix) {
		contested, copied, _ := strings.Cut(key[len(indexPrefix):], "//")
		conflicts = append(conflicts, Conflict{Path: contested, Copy: "/" + copied})
	}
	return conflicts, nil
}

// The index of conflicts lives in the map of files, since a reducer can write
// nowhere else.
const indexPrefix = "conflict:"

// indexKey joins two paths with a double slash, which no clean path has.
func indexKey(contested, copied string) string { return indexPrefix + contested + "/" + copied }

func isIndexKey(key string) bool { return strings.HasPrefix(key, indexPrefix+"/") }

// merge applies a change that has a Base, losing no content that its writer had
// not seen.
func (t *tree) merge(path string, change Change) {
	current, exists := t.Get(path)
	agreed := exists && !change.Deleted && current.sameContent(change.File)
	target, found := t.locate(path, change.Base)
	switch {
	case found && change.Deleted:
		t.remove(target)
	case found && target != path && agreed:
		t.remove(target) // Both writers have arrived at the same content.
	case found:
		t.put(target, change.File)
	case change.Deleted && exists:
		t.remove(path)
		t.setAside(path, current)
	case !change.Deleted && !agreed:
		t.setAside(path, change.File)
	}
}

// locate finds the version of path that a writer saw: in place, or in the copy
// to which that writer's earlier change was diverted.
func (t *tree) locate(path, base string) (string, bool) {
	if base == t.version(path) {
		_, err := t.obstacle(path)
		return path, err == nil
	}
	for copied := range t.copies(path) {
		if base == t.version(copied) {
			return copied, true
		}
	}
	return "", false
}

func (t *tree) copies(path string) iter.Seq[string] {
	prefix := indexKey(path, "/")
	return func(yield func(string) bool) {
		for key := range t.Prefix(prefix) {
			if !yield("/" + key[len(prefix):]) {
				return
			}
		}
	}
}

// setAside stores file at the first free conflict path. If a file stands where
// path needs a directory, it is that directory which gets the new name.
func (t *tree) setAside(path string, file File) {
	renamed := path
	if obstacle, err := t.obstacle(path); err != nil {
		renamed = obstacle
	}
	file.ConflictWith = path
	for n := 1; ; n++ {
		copied := numbered(renamed, n) + path[len(renamed):]
		if _, err := t.obstacle(copied); err == nil && t.version(copied) == noFile {
			t.put(copied, file)
			return
		}
	}
}

// numbered keeps the extension last, so that globs still find the copy.
func numbered(name string, n int) string {
	ext := path.Ext(name)
	if ext == path.Base(name) {
		ext = ""
	}
	return fmt.Sprintf("%s.conflict-%d%s", strings.TrimSuffix(name, ext), n, ext)
}
