package backendtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

var checks = []struct {
	name string
	run  func(*fixture)
}{
	{"BytesSurvive", bytesSurvive},
	{"List", listing},
	{"PathSpellings", pathSpellings},
	{"InvalidPaths", invalidPaths},
	{"MissingPaths", missingPaths},
	{"WrongKind", wrongKind},
	{"Edit", editing},
	{"ConcurrentEdits", concurrentEdits},
	{"AtomicWrites", atomicWrites},
	{"Delete", deleting},
	{"Batches", batches},
	{"Cancellation", cancellation},
	{"OddNames", oddNames},
	{"Resolve", resolving},
	{"ToolsEdit", toolsEdit},
	{"ToolsSearch", toolsSearch},
	{"ToolsTakeWindowsPaths", toolsTakeWindowsPaths},
	{"Execute", withShell(executing)},
	{"ExecuteSharesFiles", withShell(sharedFiles)},
	{"ExecuteStops", withShell(stopping)},
	{"Links", withShell(links)},
}

func bytesSurvive(f *fixture) {
	for _, content := range []string{
		strings.Repeat("long ", 100_000), "", "a\r\nb\n", "\ufeffé", "\x00\xff", "\x00\xff\xfe", "\xff",
	} {
		data := []byte(content)
		require.NoError(f, f.b.Write(f.ctx, "/file", data))
		clear(data)
		assert.Equal(f, content, f.read("/file"))
		entries, err := f.b.List(f.ctx, "/")
		require.NoError(f, err)
		require.Len(f, entries, 1)
		assert.EqualValues(f, len(content), entries[0].Size)
	}
}

func listing(f *fixture) {
	assert.Empty(f, f.list("/"))
	for _, path := range []string{"/b", "/a/y/z", "/a/x", "/a.txt", "/.hidden", "/ab/c"} {
		f.write(path, "")
	}
	assert.Equal(f, []string{"/.hidden", "/a/", "/a.txt", "/ab/", "/b"}, f.list("/"))
	assert.Equal(f, []string{"/a/x", "/a/y/"}, f.list("a/"))
}

func pathSpellings(f *fixture) {
	for _, path := range []string{"/sub/v1..2", "sub/v1..2", `sub\v1..2`, "//sub/./v1..2"} {
		f.write(path, path)
		assert.Equal(f, path, f.read("/sub/v1..2"))
		assert.Equal(f, path, f.read(path))
	}
	assert.Equal(f, []string{"/sub/"}, f.list(""))
}

func invalidPaths(f *fixture) {
	for _, path := range []string{"../a", "/a/../b", `a\..\b`, "~/a", `C:\proj\a.txt`, "/C:/a", "a\x00b"} {
		for op, err := range f.each(f.ctx, path) {
			assert.ErrorIs(f, err, backend.ErrInvalidPath, "%s %q", op, path)
		}
	}
	assert.Empty(f, f.list("/"))
}

func missingPaths(f *fixture) {
	f.write("/abc", "")
	for _, path := range []string{"/ab", "/no/such"} {
		for op, err := range f.each(f.ctx, path) {
			if op != "Write" {
				assert.ErrorIs(f, err, fs.ErrNotExist, "%s %s", op, path)
				assert.ErrorContains(f, err, path)
			}
		}
	}
}

func wrongKind(f *fixture) {
	f.write("/dir/file", "kept")
	for _, dir := range []string{"/", "/dir"} {
		_, err := f.b.Open(f.ctx, dir)
		assert.ErrorIs(f, err, backend.ErrIsDir)
		assert.ErrorIs(f, f.b.Write(f.ctx, dir, nil), backend.ErrIsDir)
		assert.ErrorIs(f, f.b.Edit(f.ctx, dir, appending("!")), backend.ErrIsDir)
	}
	_, err := f.b.List(f.ctx, "/dir/file")
	assert.ErrorIs(f, err, backend.ErrNotDir)
	assert.ErrorIs(f, f.b.Write(f.ctx, "/dir/file/a", nil), backend.ErrNotDir)
	assert.ErrorIs(f, f.b.Write(f.ctx, "/dir/file/a/b", nil), backend.ErrNotDir)
	assert.Equal(f, "kept", f.read("/dir/file"))
}

func editing(f *fixture) {
	f.write("/file", "a\xff")
	require.NoError(f, f.b.Edit(f.ctx, "/file", appending("b")))
	assert.Equal(f, "a\xffb", f.read("/file"))

	refusal := errors.New("refused")
	err := f.b.Edit(f.ctx, "/file", func(old []byte) ([]byte, error) {
		clear(old)
		return old, refusal
	})
	assert.ErrorIs(f, err, refusal)
	assert.Equal(f, "a\xffb", f.read("/file"))
}

func concurrentEdits(f *fixture) {
	f.write("/file", "")
	errs := make([]error, 16)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = f.b.Edit(f.ctx, "/file", appending(fmt.Sprintf("<%d>", i))) })
	}
	wg.Wait()

	content := f.read("/file")
	assert.NotEmpty(f, content, "at least one edit lands")
	for i, err := range errs {
		assert.Equal(f, err == nil, strings.Contains(content, fmt.Sprintf("<%d>", i)), "edit %d returned %v", i, err)
	}
}

func atomicWrites(f *fixture) {
	const size = 256 << 10
	f.write("/file", strings.Repeat("a", size))
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for _, letter := range "bcdefgh" {
			assert.NoError(f, f.b.Write(f.ctx, "/file", []byte(strings.Repeat(string(letter), size))))
		}
	})
	for range 30 {
		content := f.read("/file")
		require.NotEmpty(f, content)
		require.Equal(f, size, strings.Count(content, content[:1]), "a reader saw part of a write")
	}
}

func deleting(f *fixture) {
	if !backend.CanDelete(f.b) {
		return
	}
	deleter := f.b.(backend.Deleter)
	for _, path := range []string{"/a/x", "/a/y/z", "/a.txt", "/ab"} {
		f.write(path, "")
	}
	assert.ErrorIs(f, deleter.Delete(f.ctx, "/"), backend.ErrInvalidPath)
	require.NoError(f, deleter.Delete(f.ctx, "/a"))
	require.NoError(f, deleter.Delete(f.ctx, "/a.txt"))
	assert.Equal(f, []string{"/ab"}, f.list("/"))
	f.write("/a", "a file where a directory was")
}

func batches(f *fixture) {
	var codes []string
	for _, err := range backend.Upload(f.ctx, f.b,
		backend.Transfer{Path: "/dir/a", Data: []byte("\x89PNG")},
		backend.Transfer{Path: "../b"},
		backend.Transfer{Path: "/dir"},
		backend.Transfer{Path: "/c"},
	) {
		codes = append(codes, backend.Code(err))
	}
	assert.Equal(f, []string{"", "invalid_path", "is_directory", ""}, codes)

	var results []string
	for _, file := range backend.Download(f.ctx, f.b, "/none", "/dir", "~", "/dir/a") {
		results = append(results, file.Path+" "+backend.Code(file.Err)+string(file.Data))
	}
	assert.Equal(f, []string{"/none file_not_found", "/dir is_directory", "~ invalid_path", "/dir/a \x89PNG"}, results)
}

func cancellation(f *fixture) {
	f.write("/file", "kept")
	ctx, cancel := context.WithCancel(f.ctx)
	cancel()
	for op, err := range f.each(ctx, "/file") {
		assert.ErrorIs(f, err, context.Canceled, op)
	}
	assert.Equal(f, "kept", f.read("/file"))
}

func oddNames(f *fixture) {
	names := []string{"-rf", " a  b ", "it's", `"$(echo x)"`, "`echo x`", "a;b&c|d>e", "*", "[a]?", "%s%n", "@a", "é 日本", "#!{a,b}."}
	for _, name := range names {
		f.write("/"+name+"/"+name, name)
	}
	require.Len(f, f.list("/"), len(names))
	assert.Len(f, strings.Split(f.call("grep", args{"pattern": "a"}), "\n"), 5)
	for _, name := range names {
		path := "/" + name + "/" + name
		assert.Equal(f, []string{path}, f.list("/"+name))
		require.NoError(f, f.b.Edit(f.ctx, path, appending("!")))
		assert.Equal(f, name+"!", f.read(path))
		if backend.CanDelete(f.b) {
			require.NoError(f, f.b.(backend.Deleter).Delete(f.ctx, "/"+name))
			assert.NotContains(f, f.list("/"), "/"+name+"/")
		}
	}
}

func resolving(f *fixture) {
	f.write("/dir/file", "")
	for path, want := range map[string]string{"": "/", `dir\file`: "/dir/file", "/dir/./new//file/": "/dir/new/file", "/dir/file/a": "/dir/file/a"} {
		assert.Equal(f, want, f.resolve(path))
	}
	_, err := backend.Resolve(f.ctx, f.b, "/dir/../a")
	assert.ErrorIs(f, err, backend.ErrInvalidPath)
}
