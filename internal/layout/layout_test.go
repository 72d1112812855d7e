// Package layout holds the tests of the repository as a whole.
package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/deepstep-go/deepstep/"
)

// layers lists the public packages from the bottom up.
var layers = []string{
	"state", "stream", "checkpoint", "store", "definition", "model", "reducers", "graph", "tool",
	"prebuilt/react", "remote", "prebuilt/deepagent", "prebuilt/trajectory", "telemetry", "server",
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(path+"/", module+layer+"/") })
}

// dependencies returns everything that each package links.
func dependencies(t *testing.T, pattern string) map[string][]string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, pattern)
	cmd.Dir = root
	out, err := cmd.Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	for path, deps := range dependencies(t, "./...") {
		for _, dep := range deps {
			if own := layerOf(path); own >= 0 {
				assert.LessOrEqual(t, layerOf(dep), own, "%s depends on %s", path, dep)
			}
		}
	}
}

func TestEngineLinksNoModelDatabaseOrServer(t *testing.T) {
	deps := dependencies(t, "./graph")[module+"graph"]
	require.NotEmpty(t, deps)
	for _, dep := range deps {
		assert.NotRegexp(t, `sqlite|ollama|^database/|^net/http|^runtime/cgo|deepstep/model`, dep)
	}
}

func TestALibraryLinksAHeavyDependencyOnlyIfNamedForIt(t *testing.T) {
	for path, deps := range dependencies(t, "./...") {
		for heavy, names := range map[string]string{
			"mattn/go-sqlite3": "sqlite", "jackc/pgx": "postgres", "go.temporal.io": "temporal", "quickjs": "interpreter",
			"ollama/ollama": "model/", "openai/openai-go": "model/(openai|provider)", "anthropic-sdk-go": "model/(anthropic|provider)",
		} {
			if layerOf(path) >= 0 && !regexp.MustCompile(names).MatchString(path) {
				assert.False(t, strings.Contains(strings.Join(deps, " "), heavy), "%s links %s", path, heavy)
			}
		}
	}
}

func TestOnlyTelemetryLinksOpenTelemetry(t *testing.T) {
	for path, deps := range dependencies(t, "./...") {
		if strings.HasPrefix(path, module+"telemetry") || slices.Contains(deps, module+"telemetry") {
			continue
		}
		banned := `go\.opentelemetry\.io/`
		if path == module+"model/anthropic" || slices.Contains(deps, module+"model/anthropic") {
			banned += `otel/(sdk|exporters)` // Anthropic's own SDK uses the API
		}
		assert.Empty(t, regexp.MustCompile(banned+`\S*`).FindString(strings.Join(deps, " ")), path)
	}
}

func TestReadmeShowsTheExampleThatCompiles(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	require.NoError(t, err)
	example, err := os.ReadFile(filepath.Join(root, "examples/fanout/main.go"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(readme)
	require.NotNil(t, block)
	assert.Contains(t, string(example), string(block[1]))
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	require.NoError(t, err)
	pages, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	require.NoError(t, err)
	for _, page := range pages {
		assert.True(t, strings.Contains(string(readme), "(docs/"+filepath.Base(page)+")"), page)
	}
}

func TestLinksInDocsLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	require.NoError(t, err)
	link := regexp.MustCompile(`\]\(([\w./-]+\.(?:md|go|svg|png)|[\w./-]+/[\w-]*)(?:#[\w-]*)?\)`)
	for _, page := range append(pages, filepath.Join(root, "README.md"), filepath.Join(root, "CONTRIBUTING.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range link.FindAllSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), string(match[1])))
			assert.NoError(t, err, page)
		}
	}
}
