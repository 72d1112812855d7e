package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkward is a value that make and the shell would both change, if they read it.
const awkward = `it's "$5" $(MODEL) $HOME; a  b`

// printArgs is a program that prints each argument in brackets.
const printArgs = `printf '[%s]' "$@"`

func writeProgram(t *testing.T, path, script string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

// checkout moves to a copy of the files that make reads. Its PATH has make's needs and
// the folder tools, so nothing is really built.
func checkout(t *testing.T) {
	isolate(t)
	require.NoError(t, os.MkdirAll("examples/lab", 0o700))
	for _, path := range []string{"Makefile", "go.mod", ".env.example", "examples/lab/lab.mk", "examples/lab/setup.sh"} {
		require.NoError(t, os.WriteFile(path, []byte(read(t, top+"/"+path)), 0o700))
	}
	tools := t.TempDir()
	require.NoError(t, os.Symlink(tools, "tools"))
	for _, name := range []string{"make", "awk", "cat", "dirname"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, "tools/"+name))
	}
	t.Setenv("PATH", tools)
}

func runMake(t *testing.T, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"-s"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func made(t *testing.T, args ...string) string {
	t.Helper()
	out, err := runMake(t, args...)
	require.NoError(t, err, out)
	return out
}

func TestMakeListsEachCommandAndPassesValuesAsText(t *testing.T) {
	checkout(t)
	writeProgram(t, "tools/go", `[ "$1" = build ] || `+printArgs)
	writeProgram(t, "bin/lab", printArgs)
	help := made(t)
	assert.Regexp(t, `(?ms)^setup .*^env `, help)
	for name := range commands {
		assert.Regexp(t, `(?m)^`+name+` +Lab: `, help)
		assert.Contains(t, made(t, name, "MODEL="+awkward), "["+name+"][-model]["+awkward+"]")
	}
	assert.Equal(t, "[deep][-model][][-question]["+awkward+"]", made(t, "deep", "QUESTION="+awkward))
	for given, want := range map[string]string{"": "", "a:1b": "ollama:a:1b", "ollama:a": "ollama:a", "openai:b": "openai:b", awkward: "ollama:" + awkward} {
		assert.Contains(t, made(t, "demo", "MODEL="+given), "[-model]["+want+"]")
	}
}

func TestMakeEnvNeverOverwrites(t *testing.T) {
	checkout(t)
	assert.Contains(t, made(t, "env"), "Wrote .env")
	assert.Equal(t, read(t, ".env.example"), read(t, ".env"))
	info, err := os.Stat(".env")
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())

	writeEnv(t, "mine")
	assert.Contains(t, made(t, "-B", "env"), "Kept your .env")
	assert.Equal(t, "mine", read(t, ".env"))
}

func TestSetupSaysWhatIsMissing(t *testing.T) {
	checkout(t)
	out, err := runMake(t, "setup")
	require.Error(t, err)
	assert.Regexp(t, `(?s)MISSING  Go 1\.\d+.*go.dev/dl.*MISSING  Ollama.*Nothing was built`, out)

	writeProgram(t, "tools/go", `case "$*" in "env CC") echo cc;; "env CGO_ENABLED") echo 1;; build*) `+printArgs+`;; esac`)
	out, err = runMake(t, "setup")
	require.Error(t, err)
	assert.Contains(t, out, "MISSING  a C compiler")

	writeProgram(t, "tools/cc", "")
	writeProgram(t, "tools/ollama", "")
	out = made(t, "setup")
	assert.NotContains(t, out, "MISSING")
	assert.Contains(t, out, "[build][-o][bin/][./cmd/deepstep][./examples/lab]")
}

func TestDoctorAndModelHonourTheEnvFile(t *testing.T) {
	isolate(t)
	_, line := fails(t, "doctor")
	assert.Contains(t, line, "run `make setup`")

	writeProgram(t, "bin/deepstep", printArgs+`; echo " $OLLAMA_HOST"`)
	writeEnv(t, "DEEP_AGENT_MODEL=a:1b\nDEEP_AGENT_BACKEND=ollabridge\nDEEP_AGENT_WINDOW=8192\nOLLAMA_HOST=127.0.0.1:1\n")
	assert.Contains(t, passes(t, "doctor"), "[doctor][--model=ollabridge:a:1b][--context=8192][--todos] 127.0.0.1:1\n")
	assert.Regexp(t, `\[pull\]\[--model=ollama:a:1b\] 127.0.0.1:1\n$`, passes(t, "model"))
	assert.Contains(t, passes(t, "model", "-model", awkward), "[--model=ollama:"+awkward+"] 127.0.0.1:1\nThe labs still use a:1b")

	writeProgram(t, "bin/deepstep", "echo its own words >&2; exit 1")
	_, line = fails(t, "doctor")
	assert.Equal(t, "its own words\n", line)
}
