// Package examples_test runs each example as its reader would.
package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "deepstep-examples-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	if out, err := exec.Command("go", "build", "-o", binaries, "./...").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

func command(t *testing.T, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), filepath.Join(binaries, name), args...)
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := command(t, name, args...).CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestFanout(t *testing.T) { assert.Equal(t, "[1 2 3] 6\n", run(t, "fanout")) }

func TestResume(t *testing.T) {
	db := filepath.Join(t.TempDir(), "review.db")
	assert.Equal(t, "paused: \"Publish 'v1'?\"\n", run(t, "resume", "-db", db, "-draft", "v1"))
	assert.Equal(t, "published: v1\napproved: true\n", run(t, "resume", "-db", db, "-approve"))
}

func TestSubagents(t *testing.T) {
	out := run(t, "subagents")
	assert.Regexp(t, `(?m)^  reader \(\w+\): It says: .*The Moon has no air`, out)
	assert.Regexp(t, `(?m)^  reader \(\w+\): It says: .*Mars has two moons`, out)
	assert.Regexp(t, `lead: Both readers have reported.\n$`, out)
}

func TestAudit(t *testing.T) {
	out := run(t, "audit")
	assert.Regexp(t, `(?s)scripted model.*auditor #1.*→ grep.*paused.*resumes.*← write_file.*== /AUDIT.md ==.*/shop/orders.py:2.*/shop/payments.py:5`, out)
	processes := regexp.MustCompile(`Process \d+`).FindAllString(out, -1)
	require.Len(t, processes, 2)
	assert.NotEqual(t, processes[0], processes[1])
}

func TestAuditReportsWhatTheToolsFound(t *testing.T) {
	project := t.TempDir()
	require.NoError(t, os.CopyFS(project, os.DirFS("audit/testdata/project")))
	require.NoError(t, os.WriteFile(filepath.Join(project, "shop", "payments.py"), []byte("\ntotal = eval(text)\n"), 0o600))
	out := run(t, "audit", "-project", project)
	assert.Regexp(t, "(?s)== /AUDIT.md ==.*Text run as code, at /shop/payments.py:2: `total = eval", out)
	assert.NotContains(t, out, "TLS certificate")
}

func TestSealed(t *testing.T) {
	assert.Regexp(t, `orders\." was admitted: A scripted hello.\n.*any order\." was refused: .*not registered`, run(t, "sealed"))
}

func TestServe(t *testing.T) {
	cmd := command(t, "serve", "-addr", "127.0.0.1:0", "-db", filepath.Join(t.TempDir(), "count.db"))
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var url string
	_, err = fmt.Fscanf(out, "Serving at %s\n", &url)
	require.NoError(t, err)

	c := servertest.Connect(t, url)
	assert.Equal(t, "Counts words.\n", c.Do("GET /about", nil).Body)
	assert.JSONEq(t, `{"text": "one two", "words": 2}`, c.Do("POST /runs/wait", `{"assistant_id": "count", "input": {"text": "one two"}}`).Body)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait())
}
