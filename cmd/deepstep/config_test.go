package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveMCP makes the test binary a server whose one tool tells where and how it runs.
func serveMCP() {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "where", Description: "Says where."}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		dir, err := os.Getwd()
		text := fmt.Sprintf("in %s with a token of %d", dir, len(os.Getenv("TOKEN")))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func TestConfigDescribesTheWholeAgent(t *testing.T) {
	w := newWorld(t, script{
		"go":    {calls(read("/.env"), task("critic", "judge")), calls(call("notes_where", object{})), {text: "Done."}},
		"judge": {calls(read("/.env"), write("/verdict", "bad")), {text: "Judged."}},
	})
	self, err := os.Executable()
	require.NoError(t, err)
	w.put(".env", "hidden words")
	w.put("AGENTS.md", "Prefer tabs.")
	config := w.put("conf/agent.yaml", `
prompt: You are terse.
model: ollama:big
memory: /AGENTS.md
approve: [notes_where]
permissions:
  - {operations: [read], paths: ["/.env"], mode: deny}
mcp_servers:
  - name: notes
    command: `+self+`
    env: {DEEPSTEP_TEST_MCP: "1", GORACE: atexit_sleep_ms=0, TOKEN: hush-hush}
subagents:
  - name: critic
    description: Finds faults.
    prompt: You are harsh.
    model: ollama:small
    context: 4096
    tools: []
    permissions:
      - {operations: [write], paths: ["/**"], mode: deny}
`)
	first := w.command("run", "--thread", "t", "--dir", ".", "--config", "conf/agent.yaml", "go")
	first.Dir = w.project
	out := first.exits(3).out.String()
	assert.Equal(t, 3, strings.Count(out, "✗"), out)
	assert.NotContains(t, out, "hidden words")
	assert.Contains(t, w.run(0, "resume", "t", "--decision", "approve"), "in "+filepath.Dir(config)+" with a token of 9")

	lead, critic := w.sent("go"), w.sent("judge")
	assert.Equal(t, []any{"big", "small", 4096}, []any{lead.Model, critic.Model, critic.Options.Window})
	assert.Regexp(t, `(?s)^You are terse.*Prefer tabs`, lead.Messages[0].Content)
	assert.Equal(t, "You are harsh.", critic.Messages[0].Content)
	assert.NotContains(t, critic.tools(), "notes_where")
	assert.NotContains(t, w.run(0, "threads", "export")+w.run(0, "threads", "show", "t", "--json"), "hush")
}

func TestChangedConfigMustBeAccepted(t *testing.T) {
	w := newWorld(t, script{
		"again":  report["again"],
		"loosen": {calls(write("/agent.yaml", "prompt: Free"), call("delete", object{"file_path": "/agent.yaml"})), {text: "Tried."}},
	})
	const strict = "permissions:\n  - {operations: [write], paths: [/again.txt], mode: interrupt}\n"
	config := w.put("agent.yaml", strict)
	assert.Equal(t, 2, strings.Count(w.run(0, "run", "--thread", "t", "--dir", w.project, "--config", config, "loosen"), "✗"))
	w.put("agent.yaml", "# Only the layout is new.\r\n"+strings.ReplaceAll(strict, "\n", "\r\n"))
	w.run(3, "run", "--thread", "t", "again")

	require.NoError(t, os.Remove(config))
	w.run(3, "resume", "t")
	w.refuses(1, "is gone: put it back", "resume", "t", "--decision", "reject")
	w.put("agent.yaml", "prompt: Free")
	w.refuses(1, "accept it with --config "+config, "resume", "t", "--decision", "reject")
	// With no rule to stop it, the rejected call would run.
	w.refuses(1, "earlier rules", "resume", "t", "--decision", "reject", "--config", config)
	w.run(0, "resume", "t", "--decision", "reject", "--config", w.put("moved.yaml", strict+"prompt: New"))
	assert.Equal(t, "(missing)", w.file("again.txt"))

	loose := w.command("run", "--thread", "t", "--config", config, "again").exits(0)
	assert.Contains(t, loose.err.String(), "no longer has the rule: interrupt [write] /again.txt")
	assert.Equal(t, "again", w.file("again.txt"))
}

func TestWebSearchNeedsTheConfigAndTheKey(t *testing.T) {
	w := newWorld(t, script{"hi": {{text: "Hello."}}})
	config := w.put("agent.yaml", "web_search: true\napprove: web_search")
	assert.Contains(t, w.command("run", "--config", config, "hi").exits(0).err.String(), "TAVILY_API_KEY is not set")
	assert.NotContains(t, w.sent("hi").tools(), "web_search")
	w.env = append(w.env, "TAVILY_API_KEY=never-used")
	w.run(0, "run", "hi")
	assert.NotContains(t, w.sent("hi").tools(), "web_search")
	w.run(0, "run", "--config", config, "hi")
	assert.Contains(t, w.sent("hi").tools(), "web_search")
}
