package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func apply(t *testing.T, s Settings, args ...string) (Settings, error) {
	var flags Flags
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.AddAll(set)
	require.NoError(t, set.Parse(args))
	return flags.Apply(s)
}

func mustApply(t *testing.T, s Settings, args ...string) Settings {
	s, err := apply(t, s, args...)
	require.NoError(t, err)
	return s
}

// documented returns the example in the docs.
func documented(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/config.md")
	require.NoError(t, err)
	return string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1])
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := documented(t)
	want := mustApply(t, Default(), "--config", file(t, clean))
	require.Contains(t, want.Rules, "deny [write] /** (sub-agent critic)")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"crlf":    strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom":     "\ufeff" + clean,
		"utf16":   wide,
		"markers": "# Mine\n\n---\n" + clean + "---\n",
		"keys":    strings.NewReplacer("permissions:", "Permissions:", "web_search:", "WEB-SEARCH:").Replace(clean),
		"lone":    strings.Replace(clean, "[/AGENTS.md]", "/AGENTS.md", 1),
	} {
		assert.Equal(t, want.ConfigSum, mustApply(t, Default(), "--config", file(t, text)).ConfigSum, name)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const sub, server = "subagents:\n- name: a\n  description: b\n", "mcp_servers:\n- name: a\n"
	for text, want := range map[string]string{
		"prompt: a\nprivileges: []":                      `line 2: unknown key "privileges": use prompt, model,`,
		sub + "  promt: c":                               `line 4: unknown key "promt"`,
		sub + "  memory: /a":                             `line 4: unknown key "memory"`,
		server + "  comand: b":                           `line 3: unknown key "comand"`,
		"prompt: a\nPrompt: b":                           `line 2: mapping key "prompt" already defined at line 1`,
		"prompt: a\n---\napprove: ls":                    "line 2: a second document",
		"todos: true\nprompt: a: b":                      "line 2: mapping values are not allowed",
		"- a":                                            "line 1: the file must be lines",
		"# nothing":                                      "is empty",
		"\ncontext: 8k":                                  "line 2: context must be a whole number",
		"\ncontext: 8192.5":                              "line 2: context must be a whole number",
		"\ncontext: 8":                                   "line 2: context is 8: give at least 512",
		"\ntodos: maybe":                                 "line 2: todos must be true or false",
		"\nmodel: qwen3:8b":                              `line 2: model is "qwen3:8b": write ollama:NAME`,
		"approve:\n- ls\n-\n":                            "line 3: each item of approve must be text",
		"approve:\n- ls\n- write":                        `line 3: approve names "write"`,
		sub + "  approve: [write]":                       `line 4: approve names "write"`,
		"skills:\n- /a\n- ~/b":                           `line 3: "~/b" is not a path`,
		"permissions:\n  mode: deny":                     "line 2: permissions must be a list",
		"permissions:\n- {operations: read, paths: /a}":  "line 2: the permission has no mode",
		"permissions:\n- {mode: ask, paths: /a}":         `line 2: the permission is not valid: the mode is "ask"`,
		"permissions:\n- {mode: deny, operations: read}": "line 2: the permission is not valid: it has no paths",
		"permissions:\n- paths: /a, /b":                  "line 2: paths must be a list",
		"subagents:\n- name: a":                          "line 2: the sub-agent has no description",
		sub + "- {name: a, description: c}":              `line 4: two sub-agents are named "a"`,
		sub + "  tools: [read_file]":                     `line 4: tools names "read_file"`,
		sub + "  fork: true\n  skills: /a":               "line 5: a fork has the agent's skills",
		server:                                           `line 2: MCP server "a": set either command or url`,
		server + "  timeout: 30":                         "line 3: timeout must be a time such as 30s",
		server + "  headers: Bearer hush":                "line 3: headers must be lines",
		server + "  token:hush: x":                       `line 3: unknown key "token"`,
		server + "  command: ./absent":                   `line 2: MCP server "a"`,
		strings.Repeat("#", 1<<20+1):                     "larger than 1 MiB",
	} {
		// With no address for it, no server could be contacted.
		t.Setenv("GATEWAY_BASE_URL", "")
		s, err := apply(t, Default(), "--model", "gateway:none", "--config", file(t, text))
		if err == nil {
			_, err = Open(t.Context(), s, OwnFiles{})
		}
		if assert.ErrorContains(t, err, want) {
			assert.Contains(t, err.Error(), "agent.yaml")
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}

func TestPermissionsRefuseAShell(t *testing.T) {
	s := mustApply(t, Default(), "--dir", t.TempDir(), "--shell", "--model", "gateway:none",
		"--config", file(t, "prompt: a\npermissions:\n- {operations: read, paths: /a, mode: deny}"))
	_, err := Open(t.Context(), s, OwnFiles{})
	assert.ErrorContains(t, err, "line 2: commands would get round these permissions")
}

func TestAnchorsShareRules(t *testing.T) {
	s := mustApply(t, Default(), "--config", file(t, `subagents:
- &first {name: a, description: b, approve: &tools delete}
- {<<: *first, name: c}
approve: *tools`))
	assert.Equal(t, []string{"ask before delete", "ask before delete (sub-agent a)", "ask before delete (sub-agent c)"}, s.Rules)
}

func TestFlagsWinOverEveryLaterConfig(t *testing.T) {
	s := mustApply(t, Default(), "--context", "4096", "--config", file(t, "model: ollama:a\ncontext: 8192\ntodos: true"))
	assert.Equal(t, []any{"ollama:a", 4096, true}, []any{s.Model, s.Context, s.Todos})
	s = mustApply(t, s, "--config", file(t, "context: 16384"))
	assert.Equal(t, []any{defaultModel, 4096, false}, []any{s.Model, s.Context, s.Todos})
}

func TestEveryChangeOfRulesIsReported(t *testing.T) {
	const allow, deny = "- {operations: read, paths: /a, mode: allow}\n", "- {operations: read, paths: /**, mode: deny}\n"
	old := mustApply(t, Default(), "--config", file(t, "permissions:\n"+deny+allow))
	for config, want := range map[string]string{
		"":                                   "no longer has the rule: deny [read] /**",
		file(t, "permissions:\n"+allow+deny): "in a new order",
		file(t, "approve: ls\npermissions:\n"+deny+allow): "has a new rule: ask before ls",
	} {
		s := mustApply(t, old, "--config", config)
		assert.Contains(t, s.Risks(old)[0], want)
		assert.False(t, s.SameRules(old))
	}
	assert.Empty(t, old.Risks(old))
	_, err := apply(t, Default(), "--config", "")
	assert.ErrorContains(t, err, "must name a file")
}
