package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/dircache"
)

const (
	// maxTree is the most bytes of records in a tree that is listed at once.
	maxTree = 16 << 20
	// maxBatch is the most bytes of files in one archive.
	maxBatch = 8 << 20
)

// search saves round trips during one glob or grep. It lists a tree in one
// command, and fetches with each file those that follow it. Matching stays on this
// side, so the results are those of every other backend. A nil *search knows
// nothing.
type search struct {
	mu       sync.Mutex
	children map[string][]backend.Entry
	// files is what the search may yet open, sorted by path.
	files []backend.Entry
	// batches holds the last two archives, by path. A nil content marks a file
	// that was asked for and did not come.
	batches [2]map[string][]byte
}

func (a *adapter) searchOf(ctx context.Context) *search { return dircache.Memo[search](ctx, a) }

// list does not know a directory whose tree is too large, or partly unreadable.
func (s *search) list(ctx context.Context, a *adapter, dir string) (_ []backend.Entry, known bool, _ error) {
	if s == nil {
		return nil, false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if children, ok := s.children[dir]; ok {
		return slices.Clone(children), true, nil
	}
	out, err := a.call(ctx, treeScript, dir, strconv.Itoa(maxTree))
	if err != nil || len(out) >= maxTree || !strings.HasSuffix(out, ".") {
		return nil, false, err
	}
	entries, err := a.entries(ctx, dir, strings.TrimSuffix(out, "."))
	if err != nil {
		return nil, false, err
	}
	if s.children == nil {
		s.children = map[string][]backend.Entry{}
	}
	tree := map[string][]backend.Entry{dir: nil}
	for _, entry := range entries {
		if entry.IsDir && !entry.IsLink {
			tree[entry.Path] = nil
		}
		tree[path.Dir(entry.Path)] = append(tree[path.Dir(entry.Path)], entry)
	}
	maps.Copy(s.children, tree)
	s.add(entries)
	return slices.Clone(tree[dir]), true, nil
}

// expect notes files that the search may open.
func (s *search) expect(entries []backend.Entry) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.add(entries)
	}
}

func (s *search) add(entries []backend.Entry) {
	for _, e := range entries {
		// Clean refuses or changes the names that tar might misread.
		if clean, _ := backend.Clean(e.Path); clean == e.Path && !e.IsDir && !e.IsLink && !e.IsSpecial && e.Size <= maxBatch {
			s.files = append(s.files, e)
		}
	}
	slices.SortFunc(s.files, func(a, b backend.Entry) int { return strings.Compare(a.Path, b.Path) })
}

// open returns nil for a file that has to be fetched alone, which also reports
// whatever kept it out of an archive.
func (s *search) open(ctx context.Context, a *adapter, name string) io.ReadCloser {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, asked := s.batches[0][name]
	if !asked {
		data, asked = s.batches[1][name]
	}
	if !asked {
		i, found := slices.BinarySearchFunc(s.files, name, func(e backend.Entry, name string) int { return strings.Compare(e.Path, name) })
		if !found {
			return nil
		}
		s.batches[0], s.batches[1] = a.fetchBatch(ctx, s.files[i:]), s.batches[0]
		data = s.batches[0][name]
	}
	if data == nil {
		return nil
	}
	return io.NopCloser(bytes.NewReader(data))
}

// fetchBatch fetches as many of the first files as fit in an archive.
func (a *adapter) fetchBatch(ctx context.Context, files []backend.Entry) map[string][]byte {
	temp := a.tempName()
	defer a.discard(ctx, temp)
	batch, args := map[string][]byte{}, []string{temp}
	size, length := int64(0), 0
	for _, file := range files {
		if size += file.Size; size > maxBatch || length > maxArguments {
			break
		}
		batch[file.Path], args = nil, append(args, "."+file.Path)
		length += argumentSize("." + file.Path)
	}
	if _, err := a.call(ctx, packScript, args...); err != nil {
		return batch
	}
	if archive, err := a.sandbox.Download(ctx, temp); err == nil {
		unpack(archive, batch)
		_ = archive.Close()
	}
	return batch
}

// unpack fills in the files of batch that arrive whole.
func unpack(compressed io.Reader, batch map[string][]byte) {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return
	}
	// Files may have grown since they were listed.
	archive := tar.NewReader(io.LimitReader(plain, 4*maxBatch))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		name := path.Join("/", header.Name)
		if _, wanted := batch[name]; wanted && header.Typeflag == tar.TypeReg && header.Size <= maxBatch {
			if data, err := io.ReadAll(archive); err == nil {
				batch[name] = data
			}
		}
	}
}
