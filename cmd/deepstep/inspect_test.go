package main

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

func TestInspectFollowsADatabaseThatOthersWrite(t *testing.T) {
	w := newWorld(t, script{"greet": {{text: "Hello."}}})
	missing := filepath.Join(w.home, "missing.db")
	w.refuses(1, "there is no database at", "inspect", "--db", missing)
	assert.NoFileExists(t, missing)
	w.refuses(1, "is not a database", "inspect", "--db", w.put("notes.txt", "These are no threads."))
	w.run(0, "run", "--thread", "first", "greet")

	p := w.command("inspect", "--addr", "127.0.0.1:0")
	p.Stdout = nil
	out, err := p.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	c := servertest.Connect(t, addressIn(line))
	assert.Contains(t, c.Do("GET /", nil).Body, "<title>Deepstep</title>")

	w.run(0, "run", "--thread", "second", "greet")
	assert.Len(t, servertest.At(c.OK("GET /ui/threads", nil), "groups", 0, "threads"), 2)
	assert.Equal(t, "Hello.", answerIn(servertest.At(c.OK("GET /ui/threads/second/state", nil), "conversation")))
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.exits(0)
}
