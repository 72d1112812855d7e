package backendtest

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/tool"
)

type args = map[string]any

// try calls a file tool as a model would.
func (f *fixture) try(name string, a args) (string, error) {
	tools, err := filetools.Tools(f.b, filetools.Config{})
	if err != nil {
		return "", err
	}
	raw, err := json.Marshal(a)
	if err != nil {
		return "", err
	}
	named := tools[slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name() == name })]
	content, err := named.Call(f.ctx, model.ToolCall{Name: name, Args: raw})
	return model.Message{Content: content}.Text(), err
}

func (f *fixture) call(name string, a args) string {
	f.Helper()
	text, err := f.try(name, a)
	require.NoError(f, err)
	return text
}

func toolsEdit(f *fixture) {
	f.write("/file", "a\r\nb\r\nc\r\n")
	f.call("edit_file", args{"file_path": "/file", "old_string": "a\nb", "new_string": "x\ny"})
	assert.Equal(f, "x\r\ny\r\nc\r\n", f.read("/file"))

	lines := []string{"x", "c"}
	errs := make([]error, len(lines))
	var wg sync.WaitGroup
	for i, line := range lines {
		wg.Go(func() {
			_, errs[i] = f.try("edit_file", args{"file_path": "/file", "old_string": line, "new_string": line + "!"})
		})
	}
	wg.Wait()
	for i, line := range lines {
		assert.Equal(f, errs[i] == nil, strings.Contains(f.read("/file"), line+"!"), "the edit of %s returned %v", line, errs[i])
	}
}

func toolsSearch(f *fixture) {
	for path, content := range map[string]string{
		"/a.txt": "one\r\nneedle\r\n", "/a/b/c.go": "needle", "/a/empty.go": "", "/a/.d": "needle", "/wide": "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00",
	} {
		f.write(path, content)
	}
	assert.Equal(f, "/a.txt\n/a/.d\n/a/b/c.go\n/wide", f.call("grep", args{"pattern": "needle"}))
	assert.Equal(f, "/a.txt:\n  2: needle", f.call("grep", args{"pattern": "needle", "path": "/a.txt", "output_mode": "content"}))
	assert.ElementsMatch(f, []string{"/a/b/c.go", "/a/empty.go"}, strings.Split(f.call("glob", args{"pattern": "*.go"}), "\n"))

	f.write("/a/b/c.go", "gone")
	f.write("/a/new", "needle")
	assert.Equal(f, "/a/.d\n/a/new", f.call("grep", args{"pattern": "needle", "path": "/a"}), "a search sees the latest files")
}

func toolsTakeWindowsPaths(f *fixture) {
	_, err := f.try("write_file", args{"file_path": `C:\proj\a.txt`, "content": "text"})
	assert.ErrorContains(f, err, "like /dir/file.txt")
	_, err = f.try("ls", args{"path": `C:\proj`})
	assert.ErrorContains(f, err, "like /dir/file.txt")

	f.call("write_file", args{"file_path": `sub\a.txt`, "content": "text"})
	assert.Equal(f, []string{"/sub/"}, f.list("/"))
	assert.Equal(f, "/sub/a.txt", f.call("ls", args{"path": `\sub\`}))
}
