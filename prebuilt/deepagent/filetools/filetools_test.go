package filetools_test

import (
	"context"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	goleak.VerifyTestMain(m)
}

type args = map[string]any

// session calls the tools as a model would.
type session struct {
	t     require.TestingT
	ctx   context.Context
	b     backend.Backend
	tools map[string]*tool.Tool
}

func newSession(ctx context.Context, t require.TestingT, b backend.Backend, maxOutput int) *session {
	tools, err := filetools.Tools(b, filetools.Config{MaxOutput: maxOutput})
	require.NoError(t, err)
	s := &session{t: t, ctx: ctx, b: b, tools: map[string]*tool.Tool{}}
	for _, made := range tools {
		s.tools[made.Name()] = made
	}
	return s
}

func openDir(t testing.TB, path string) backend.Backend {
	d, err := backend.Dir(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// onEachBackend runs test with the given files in state and on disk.
func onEachBackend(t *testing.T, files map[string]string, test func(*testing.T, *session)) {
	for name, b := range map[string]backend.Backend{"State": backend.State(), "Dir": openDir(t, t.TempDir())} {
		t.Run(name, func(t *testing.T) {
			backendtest.InTask(t, b, func(ctx context.Context) {
				s := newSession(ctx, t, b, 0)
				for _, path := range slices.Sorted(maps.Keys(files)) {
					s.save(path, files[path])
				}
				test(t, s)
			})
		})
	}
}

func (s *session) capped(maxOutput int) *session { return newSession(s.ctx, s.t, s.b, maxOutput) }

func (s *session) try(name string, a args) (string, error) {
	raw, err := json.Marshal(a)
	require.NoError(s.t, err)
	content, err := s.tools[name].Call(s.ctx, model.ToolCall{ID: ids.Random("call_"), Name: name, Args: raw})
	return model.Message{Content: content}.Text(), err
}

func (s *session) call(name string, a args) string {
	text, err := s.try(name, a)
	require.NoError(s.t, err)
	return text
}

func (s *session) fail(name string, a args) string {
	_, err := s.try(name, a)
	require.Error(s.t, err)
	require.False(s.t, tool.IsFatal(err))
	return err.Error()
}

func (s *session) save(path, content string) {
	require.NoError(s.t, s.b.Write(s.ctx, path, []byte(content)))
}

func (s *session) load(path string) string {
	file := backend.Download(s.ctx, s.b, path)[0]
	require.NoError(s.t, file.Err)
	return string(file.Data)
}

func TestSchemasAreExactAndSmall(t *testing.T) {
	tools, err := filetools.Tools(backend.State(), filetools.Config{})
	require.NoError(t, err)
	got, size := map[string][]string{}, 0
	for _, made := range tools {
		require.NoError(t, made.Err())
		spec, err := json.Marshal(made.Spec())
		require.NoError(t, err)
		size += len(spec)
		var schema struct{ Properties map[string]any }
		require.NoError(t, json.Unmarshal(made.Spec().Parameters, &schema))
		got[made.Name()] = slices.Sorted(maps.Keys(schema.Properties))
	}
	assert.Equal(t, map[string][]string{
		"ls":         {"path"},
		"read_file":  {"file_path", "limit", "offset"},
		"write_file": {"content", "file_path"},
		"edit_file":  {"file_path", "new_string", "old_string", "replace_all"},
		"delete":     {"file_path"},
		"glob":       {"path", "pattern"},
		"grep":       {"glob", "max_count", "output_mode", "path", "pattern"},
	}, got)
	t.Logf("about %d tokens", size/4)
	assert.Less(t, size/4, 900)
}

func TestConfig(t *testing.T) {
	withoutDelete := struct{ backend.Backend }{backend.State()}
	tools, err := filetools.Tools(withoutDelete, filetools.Config{})
	require.NoError(t, err)
	assert.Len(t, tools, 6)

	tools, err = filetools.Tools(withoutDelete, filetools.Config{Tools: []string{"grep", "read_file"}})
	require.NoError(t, err)
	require.Len(t, tools, 2)
	assert.Equal(t, "read_file", tools[0].Name())

	for want, cfg := range map[string]filetools.Config{
		`must include "read_file"`: {Tools: []string{"ls"}},
		`names "delete"`:           {Tools: []string{"read_file", "delete"}},
		"at least 500":             {MaxOutput: 10},
	} {
		_, err := filetools.Tools(withoutDelete, cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestCallsNameTheCleanPathTheyTouch(t *testing.T) {
	s := newSession(t.Context(), t, backend.State(), 0)
	raw := json.RawMessage(`{"file_path":"a\\b","path":"./a//b/","content":"","old_string":"x","new_string":"","pattern":"x"}`)
	for name, made := range s.tools {
		given := raw
		if name == "delete" { // which takes no extra arguments
			given = json.RawMessage(`{"file_path":"a\\b"}`)
		}
		path, writes := made.Touches(given)
		assert.Equal(t, "/a/b", path, name)
		assert.Equal(t, name == "write_file" || name == "edit_file" || name == "delete", writes, name)
	}
}

func TestListWriteDelete(t *testing.T) {
	onEachBackend(t, nil, func(t *testing.T, s *session) {
		assert.Equal(t, "The directory is empty.", s.call("ls", nil))
		assert.Equal(t, "Wrote 2 bytes to /a/b.txt.", s.call("write_file", args{"file_path": `a\b.txt`, "content": "hi"}))
		s.save("/a.txt", "")
		assert.Equal(t, "/a.txt\n/a/", s.call("ls", args{"path": "/"}))

		assert.Contains(t, s.fail("ls", args{"path": "/none"}), "ls or glob")
		assert.Contains(t, s.fail("ls", args{"path": "/a.txt"}), "read_file")
		assert.Contains(t, s.fail("ls", args{"path": `C:\proj`}), "/dir/file.txt")
		assert.Contains(t, s.fail("write_file", args{"file_path": "/new/", "content": ""}), "ends in a slash")

		assert.Equal(t, "Deleted /a.", s.call("delete", args{"file_path": "a/"}))
		s.fail("delete", args{"file_path": "/a"})
		s.fail("delete", args{"file_path": ""})
		assert.Equal(t, "/a.txt", s.call("ls", nil))
	})
}

func TestDeleteRefusesAFilterThatItDoesNotHave(t *testing.T) {
	tools, err := filetools.Tools(backend.State(), filetools.Config{Tools: []string{"read_file", "delete"}})
	require.NoError(t, err)
	for args, refused := range map[string]bool{`{"file_path": "/logs", "pattern": "*.tmp"}`: true, `{"File_Path": "/logs"}`: false} {
		_, err := tools[1].Check([]byte(args))
		if refused {
			assert.ErrorContains(t, err, `"pattern" is not an argument`)
		} else {
			assert.NoError(t, err)
		}
	}
}
