package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/state"
)

func (t *tree) contents() map[string]string {
	contents := map[string]string{}
	for path, file := range t.Prefix("/") {
		contents[path] = file.Content
	}
	return contents
}

func (t *tree) mustApply(tb require.TestingT, update Update) {
	files, err := apply(t.Map, update)
	require.NoError(tb, err)
	t.Map = files
}

// work plays a sub-agent on its own copy of start. A step is "path=content" or
// "-path"; one that a backend would refuse is skipped.
func work(t require.TestingT, start tree, steps []string) (updates []Update, end tree) {
	for _, step := range steps {
		path, content, writes := strings.Cut(strings.TrimPrefix(step, "-"), "=")
		update := start.successor(path, []byte(content))
		if !writes {
			update = start.deletion(path)
		} else if _, err := start.obstacle(path); err != nil {
			continue
		}
		start.mustApply(t, update)
		updates = append(updates, update)
	}
	return updates, start
}

func TestSiblingsMerge(t *testing.T) {
	for _, c := range []struct {
		name     string
		siblings []string
		want     string
	}{
		{"separate files", []string{"/b=B", "-/a.md /c=C"}, "/b=B /c=C"},
		{"same content", []string{"/a.md=X", "/a.md=X"}, "/a.md=X"},
		{"same end", []string{"/a.md=X", "/a.md=B /a.md=X"}, "/a.md=X"},
		{"both edit", []string{"/a.md=A", "/a.md=B"}, "/a.conflict-1.md=B /a.md=A"},
		{"both create", []string{"/.env=A", "/.env=B"}, "/.env=A /.env.conflict-1=B /a.md=0"},
		{"writes follow the copy", []string{"/a.md=A", "/a.md=B /a.md=BB", "/a.md=C /a.md=CC"}, "/a.conflict-1.md=BB /a.conflict-2.md=CC /a.md=A"},
		{"deletes follow the copy", []string{"/a.md=A", "/a.md=B -/a.md"}, "/a.md=A"},
		{"edit, delete", []string{"/a.md=A", "-/a.md"}, "/a.conflict-1.md=A"},
		{"delete, edit", []string{"-/a.md", "/a.md=B"}, "/a.conflict-1.md=B"},
		{"both delete", []string{"-/a.md", "-/a.md"}, ""},
		{"directory, file", []string{"/x/y=A", "/x=B"}, "/a.md=0 /x.conflict-1=B /x/y=A"},
		{"file, directory", []string{"/x=A", "/x/y=B /x/z=B /x/y=BB"}, "/a.md=0 /x=A /x.conflict-1/y=BB /x.conflict-1/z=B"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, start := work(t, tree{}, []string{"/a.md=0"})
			merged := start
			for _, steps := range c.siblings {
				updates, _ := work(t, start, strings.Fields(steps))
				for _, update := range updates {
					merged.mustApply(t, update)
				}
			}
			var got []string
			for path, file := range merged.Prefix("/") {
				got = append(got, path+"="+file.Content)
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
			assert.Equal(t, strings.Count(c.want, "conflict"), merged.Len()-len(got), "index entries")
		})
	}
}

func TestMergingLosesNothing(t *testing.T) {
	paths := rapid.SampledFrom([]string{"/a", "/b", "/a/x", "/a/x/y", "/a/z", "/a.conflict-1"})
	rapid.Check(t, func(t *rapid.T) {
		version := 0
		steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
				return "-" + paths.Draw(t, "path")
			}
			version++
			return fmt.Sprintf("%s=%d", paths.Draw(t, "path"), version)
		}), 0, 6)

		_, start := work(t, tree{}, steps.Draw(t, "start"))
		inherited := slices.Collect(maps.Values(start.contents()))
		merged := start
		var written []string
		for range 3 {
			updates, end := work(t, start, steps.Draw(t, "sibling"))
			for _, update := range updates {
				merged.mustApply(t, update)
			}
			written = slices.AppendSeq(written, maps.Values(end.contents()))
		}

		kept := slices.Collect(maps.Values(merged.contents()))
		for _, content := range written {
			if !slices.Contains(inherited, content) {
				require.Contains(t, kept, content)
			}
		}
		for path := range merged.Prefix("/") {
			_, err := merged.obstacle(path)
			require.NoError(t, err, path)
			merged.mustApply(t, Update{path: nil})
		}
		require.Zero(t, merged.Len(), "the index empties with the files")
	})
}

func applyJSON(files state.Map[File], text string) (state.Map[File], error) {
	var update Update
	if err := json.Unmarshal([]byte(text), &update); err != nil {
		return files, err
	}
	return apply(files, update)
}

func TestUpdatesAsJSON(t *testing.T) {
	files, err := applyJSON(state.Map[File]{}, `{
		"a": {"content": "old", "created_at": "2024-01-02T03:04:05Z"},
		"/b": {"content": "/w==", "encoding": "base64"},
		"/c": {"content": ""}}`)
	require.NoError(t, err)
	files, err = applyJSON(files, `{"/a": {"content": "new"}, "/c": null, "/c/d": {"content": ""}}`)
	require.NoError(t, err)
	got, err := json.Marshal(files)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"/a": {"content": "new", "encoding": "utf-8", "created_at": "2024-01-02T03:04:05Z"},
		"/b": {"content": "/w==", "encoding": "base64"},
		"/c/d": {"content": "", "encoding": "utf-8"}}`, string(got))

	for text, want := range map[string]string{
		`{"../a": {}}`:                  "invalid path",
		`{"x": {}, "/x": null}`:         "two ways",
		`{"/a/x": {}}`:                  "/a: not a directory",
		`{"/c": {}}`:                    "is a directory",
		`{"/x": {"encoding": "latin"}}`: "neither",
		`{"/x": {"encoding": "base64", "content": "?"}}`: "base64",
	} {
		_, err := applyJSON(files, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestFilesWithAConflictCanSeedAnotherThread(t *testing.T) {
	_, files := work(t, tree{}, []string{"/a=A"})
	files.mustApply(t, Update{"/a": {File: newFile("B"), Base: noFile}})
	before, err := json.Marshal(files.Map)
	require.NoError(t, err)
	seeded, err := applyJSON(state.Map[File]{}, string(before))
	require.NoError(t, err)
	assert.Equal(t, maps.Collect(files.All()), maps.Collect(seeded.All()))
}

func TestListingLeapsOverLargeDirectories(t *testing.T) {
	files := map[string]File{}
	want := []string{"/a", "/big.txt", "/big", "/big0", "/bigger", "/c", "/é"}
	for _, path := range want {
		if path != "/big" && path != "/bigger" {
			files[path] = File{}
			continue
		}
		for i := range 2 * largeDir {
			files[fmt.Sprint(path, "/", i)] = File{}
		}
	}
	var got []string
	for _, entry := range (&tree{state.MapOf(files)}).appendChildren(nil, "/", "/") {
		got = append(got, entry.Path)
	}
	assert.Equal(t, want, got)
}
