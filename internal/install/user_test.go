//go:build integration

package install

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/require"
)

// user types commands in a folder outside the checkout.
type user struct {
	t        *testing.T
	checkout string
	dir      string
	// bin is where the command gets installed.
	bin string
	env []string
}

// newUser returns one with an empty home, and no Go.
func newUser(t *testing.T) *user {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	home := t.TempDir()
	bin := filepath.Join(home, ".local", "bin")
	return &user{t: t, checkout: checkout, dir: t.TempDir(), bin: bin, env: []string{
		"HOME=" + home, "PATH=" + bin + ":/usr/bin:/bin:/sbin", "GORACE=atexit_sleep_ms=0",
	}}
}

// withGo has the test's own toolchain, flags and caches, so that no dependency is compiled twice.
func (u *user) withGo(flags ...string) *user {
	developer := *u
	developer.env = os.Environ()
	// Stamping the commit is Go's default, which a machine may have changed.
	flags = append([]string{strings.TrimSpace(developer.run("go env GOFLAGS")), "-buildvcs=auto"}, flags...)
	return developer.with(
		"GOBIN="+u.bin, "GOWORK=off", "GOFLAGS="+strings.Join(flags, " "),
		// Together these make any attempt to fetch the unpublished module fail.
		"GONOPROXY=github.com/deepstep-go", "GOVCS=github.com/deepstep-go:off",
	)
}

func (u *user) with(env ...string) *user {
	changed := *u
	changed.env = slices.Concat(u.env, env)
	return &changed
}

func (u *user) in(dir string) *user {
	moved := *u
	moved.dir = dir
	return &moved
}

// run returns the standard output of shell commands, which must all succeed.
func (u *user) run(commands string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(u.t.Context(), "sh", "-ec", commands)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.env, &stderr
	out, err := cmd.Output()
	require.NoError(u.t, err, "%s\n%s\n%s", commands, out, &stderr)
	return string(out)
}

// follow runs the commands under a heading of the manual.
func (u *user) follow(heading string) {
	u.t.Helper()
	page, err := os.ReadFile(filepath.Join(u.checkout, "docs", "install.md"))
	require.NoError(u.t, err)
	block := regexp.MustCompile("(?s)\n## " + regexp.QuoteMeta(heading) + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(u.t, block, "docs/install.md has no commands under %q", heading)
	u.run(strings.NewReplacer(
		"file:///path/to/deepstep", shellescape.Quote((&url.URL{Scheme: "file", Path: u.checkout}).String()),
		"/path/to/deepstep", shellescape.Quote(u.checkout),
	).Replace(string(block[1])))
}
