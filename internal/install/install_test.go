//go:build integration

// Package install follows docs/install.md as a user would, and runs what that installs.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runCommand does the job with the installed command, on its default database.
func (u *user) runCommand() {
	u.runJob(
		`deepstep run --thread first --dir workspace --approve write_file "$JOB" && exit 1; test $? = 3`,
		`cd / && deepstep resume first --decision approve`,
	)
}

// version returns the command's, which must stand for the commit that is checked out in source.
func (u *user) version(source string) string {
	words := strings.Fields(u.run("deepstep version"))
	require.Len(u.t, words, 5)
	names := u.withGo().in(source).run("git rev-parse HEAD | cut -c 1-12; git tag --points-at HEAD")
	assert.Regexp(u.t, "("+strings.Join(strings.Fields(names), "|")+`)(\+dirty)?$`, words[2])
	return words[2]
}

func TestArchive(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// DIST_FLAGS in the environment chooses another build than the one that is cached.
	u.withGo().with("OUT=" + u.dir).in(u.checkout).run(`make dist DIST="$OUT" DIST_FLAGS="$DIST_FLAGS"`)
	u.follow("The command, from an archive")

	name := "deepstep_" + u.version(u.checkout) + "_" + runtime.GOOS + "_" + runtime.GOARCH
	assert.Equal(t, []string{name, name + ".tar.gz", name + ".tar.gz.sha256"}, strings.Fields(u.run("ls")))
	unpacked := u.in(filepath.Join(u.dir, name))
	assert.Equal(t, "deepstep: OK\nLICENSE: OK\nTHIRD_PARTY_NOTICES: OK\n", unpacked.run("sha256sum -c SHA256SUMS"))
	assert.Contains(t, unpacked.run("cat LICENSE"), "MIT License")
	headings := unpacked.run("grep '^======== ' THIRD_PARTY_NOTICES")
	linked := strings.Fields(unpacked.withGo().run(`go version -m deepstep | awk '$1 == "dep" { print $2 "@" $3 }'`))
	require.NotEmpty(t, linked)
	for _, module := range append(linked, "Go") {
		assert.Contains(t, headings, "= "+module+",")
	}

	u.runCommand()
	t.Run("bash completes", func(t *testing.T) { testBash(t, *u) })
}

// A clone has only what is committed.
func TestGit(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// In a new folder Deepstep's own packages miss the cache, so they are not optimized.
	u.withGo("'-gcflags=github.com/deepstep-go/...=-N -l -dwarf=false'").follow("The command, from git")
	assert.NotContains(t, u.version(filepath.Join(u.dir, "deepstep")), "dirty")
	u.run("rm -rf deepstep")
	u.runCommand()
}

func TestLibrary(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withGo().follow("The library")
	u.with("AGENT="+filepath.Join(u.dir, "agent")).runJob(`"$AGENT" first "$JOB"`, `"$AGENT" first`)
}

// testBash calls the function that Tab would, in a home that has the thread "first".
func testBash(t *testing.T, u user) {
	const library = "/usr/share/bash-completion/bash_completion"
	bash, err := exec.LookPath("bash")
	if _, missing := os.Stat(library); err != nil || missing != nil {
		t.Skip("install bash and bash-completion to run this")
	}
	u.t = t
	const script = `source ` + library + `
eval "$(deepstep completion bash)"
read -ra COMP_WORDS <<<"$COMP_LINE"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
$(complete -p deepstep | sed 's/.*-F \([^ ]*\).*/\1/')
echo "${COMPREPLY[@]}"`
	for line, want := range map[string]string{
		"deepstep thr": "threads", "deepstep resume --dec": "--decision", "deepstep resume --decision rej": "reject", "deepstep threads show f": "first",
	} {
		assert.Equal(t, want+"\n", u.with("SHELL="+bash, "SCRIPT="+script, "COMP_LINE="+line).run(`"$SHELL" -c "$SCRIPT"`), line)
	}
}
