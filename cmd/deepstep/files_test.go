package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/state"
)

func TestFilesAreListedAndSaved(t *testing.T) {
	w := newWorld(t, script{"make": {calls(write("/a.md", "one"), write("/docs/b.md", "three")), {text: "Done."}}})
	w.run(0, "run", "--thread", "t", "make")
	assert.Regexp(t, `^BYTES.*\n3 .* /a.md\n5 .* /docs/b.md\n$`, w.run(0, "threads", "files", "t"))
	assert.Subset(t, lines(t, w.run(0, "threads", "files", "t", "docs", "--json"))[0], object{"path": "/docs/b.md", "size": 5.0})
	w.refuses(1, "no file at /doc:", "threads", "files", "t", "/doc")

	w.put("docs/b.md", "mine")
	w.refuses(1, "b.md exists", "threads", "files", "t", "--save", w.project)
	assert.Equal(t, []string{"(missing)", "mine"}, []string{w.file("a.md"), w.file("docs/b.md")})
	w.run(0, "threads", "files", "t", "--save", filepath.Join(w.project, "new"))
	assert.Equal(t, []string{"one", "three"}, []string{w.file("new/a.md"), w.file("new/docs/b.md")})
}

func TestSavedFilesStayInTheFolder(t *testing.T) {
	w := newWorld(t, nil)
	path := filepath.Join(w.home, "own.db")
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	// Another program's channel may hold any path.
	files := state.Value[map[string]backend.File]("files")
	g := graph.New[struct{}](files)
	g.AddNode("idle", func(context.Context, struct{}) (graph.Command, error) { return graph.Command{}, nil })
	g.AddEdge(graph.Start, "idle")
	app, err := g.Compile(graph.Config{Checkpointer: db})
	require.NoError(t, err)
	_, err = app.Invoke(t.Context(), graph.Update(files.Write(map[string]backend.File{
		"/../up": {Content: "x"}, "/link/out": {Content: "x"}, "/bytes": {Content: "AP8=", Encoding: "base64"},
	})), graph.Thread("t"))
	require.NoError(t, err)
	require.NoError(t, db.Close())
	target := filepath.Dir(w.put("target/other", "x"))
	require.NoError(t, os.Symlink(w.project, filepath.Join(target, "link")))

	w.refuses(1, `"/../up" cannot be a file`, "threads", "files", "--db", path, "t", "--save", target)
	w.refuses(1, "nothing was saved", "threads", "files", "--db", path, "t", "/bytes", "/link", "--save", target)
	assert.Equal(t, []string{"(missing)", "(missing)", "(missing)"}, []string{w.file("up"), w.file("out"), w.file("target/bytes")})
	w.run(0, "threads", "files", "--db", path, "t", "/bytes", "--save", target)
	assert.Equal(t, "\x00\xff", w.file("target/bytes"))
}
