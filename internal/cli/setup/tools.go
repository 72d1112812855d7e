package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
	"github.com/deepstep-go/deepstep/tool/mcp"
	"github.com/deepstep-go/deepstep/tool/tavily"
)

const (
	webSearch  = "web_search"
	writeTodos = "write_todos"
)

// toolSets holds the tools that a config file adds, by MCP server or as webSearch.
type toolSets map[string][]*tool.Tool

// pick never returns nil, which would give a sub-agent every tool.
func (sets toolSets) pick(names []string) []*tool.Tool {
	tools := []*tool.Tool{}
	for _, name := range union(names) {
		tools = append(tools, sets[name]...)
	}
	return tools
}

func (b *Blueprint) openTools(ctx context.Context, c *config) (toolSets, error) {
	sets := toolSets{}
	if c.WebSearch {
		switch search, err := tavily.New(tavily.Config{}); {
		case errors.Is(err, tavily.ErrNoKey):
			b.notef("the agent has no web_search, because TAVILY_API_KEY is not set")
		case err != nil:
			return nil, err
		default:
			sets[webSearch] = []*tool.Tool{search}
		}
	}
	client, err := connect(ctx, c)
	if err != nil {
		return nil, err
	}
	b.onClose(client.Close)
	for _, problem := range client.Problems() {
		b.notef("%s", problem)
	}
	for _, server := range c.MCP {
		sets[server.Name] = client.ToolsOf(server.Name)
	}
	b.Config.Tools = slices.Concat(sets[webSearch], client.Tools())

	builtIn, err := filetools.Tools(b.Config.Backend, filetools.Config{})
	for _, t := range slices.Concat(builtIn, b.Config.Tools) {
		b.Tools = append(b.Tools, t.Name())
	}
	if b.Tools = append(b.Tools, "task"); b.settings.Todos {
		b.Tools = append(b.Tools, writeTodos)
	}
	return sets, err
}

// connect starts programs from the config file's folder, wherever the command runs.
func connect(ctx context.Context, c *config) (*mcp.Client, error) {
	servers := slices.Clone(c.MCP)
	for i, server := range servers {
		if server.Command != "" && !filepath.IsAbs(server.Dir) {
			servers[i].Dir = filepath.Join(filepath.Dir(c.path), server.Dir)
		}
	}
	client, err := mcp.Connect(ctx, servers...)
	for i, server := range servers {
		if err != nil && strings.HasPrefix(err.Error(), fmt.Sprintf("MCP server %q", server.Name)) {
			return nil, c.blame(err, "mcp_servers", i)
		}
	}
	return client, err
}

// checkApprovals refuses a misspelt tool, which would otherwise run unasked. It allows
// one that is merely switched off.
func (b *Blueprint) checkApprovals(c *config) error {
	known := union(b.Tools, []string{"execute", writeTodos, webSearch})
	unknown := func(name string) error {
		return fmt.Errorf("approve names %q, which is not a tool: choose from %s", name, strings.Join(known, ", "))
	}
	if names := missing(b.settings.Approve, known); len(names) > 0 {
		return Usagef("--%w", unknown(names[0]))
	}
	for at, agent := range c.agents() {
		for i, name := range agent.Approve {
			if !slices.Contains(known, name) {
				return c.blame(unknown(name), append(at, "approve", i)...)
			}
		}
	}
	return nil
}

func gates(lists ...[]string) map[string]react.Approval {
	gates := map[string]react.Approval{}
	for _, name := range slices.Concat(lists...) {
		gates[name] = react.Approval{Unregistered: true} // checkApprovals has seen to that
	}
	return gates
}
