// Package mcp gives an agent the tools of Model Context Protocol servers, which it
// runs as child processes or reaches over HTTP.
//
// Every call has a deadline. A server that misses it is stopped, the model gets an
// error result, and the next call starts the server afresh.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/tool"
)

// ErrTimeout matches the error of a server that did not start or answer in time.
var ErrTimeout = errors.New("no answer")

// Problem reports a tool that was left out. The server's other tools still work.
type Problem struct {
	Server string `json:"server"`
	// Tool is the server's own name for it. It is empty if the server has no tools.
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// String returns the problem as a line for a log.
func (p Problem) String() string {
	if p.Tool == "" {
		return fmt.Sprintf("MCP server %q: %s", p.Server, p.Reason)
	}
	return fmt.Sprintf("MCP server %q: skipped the tool %q: %s", p.Server, p.Tool, p.Reason)
}

// Client holds the connections to some servers. It is safe for concurrent use.
type Client struct {
	servers  []*server
	tools    map[string][]*tool.Tool // by server
	problems []Problem
}

// Connect starts or contacts the servers, all at once, and lists their tools. If one
// fails, the others are closed. ctx bounds only this call; the caller closes the Client.
func Connect(ctx context.Context, servers ...Server) (*Client, error) {
	c := &Client{tools: map[string][]*tool.Tool{}}
	for _, config := range servers {
		s, err := newServer(config)
		if err == nil && slices.ContainsFunc(c.servers, func(other *server) bool { return other.Name == s.Name }) {
			err = errors.New("two servers have this name: rename one")
		}
		if err != nil {
			return nil, fmt.Errorf("MCP server %q: %w", config.Name, err)
		}
		c.servers = append(c.servers, s)
	}

	catalogs, errs := make([]catalog, len(servers)), make([]error, len(servers))
	var connecting sync.WaitGroup
	for i, s := range c.servers {
		connecting.Go(func() { catalogs[i], errs[i] = s.catalog(ctx) })
	}
	connecting.Wait()
	if err := errors.Join(errs...); err != nil {
		c.Close()
		return nil, err
	}
	c.adopt(catalogs)
	return c, nil
}

// Tools returns the tools of all servers, each named "server_tool", in an order that
// does not depend on the order in which a server lists them.
func (c *Client) Tools() (tools []*tool.Tool) {
	for _, s := range c.servers {
		tools = append(tools, c.tools[s.Name]...)
	}
	return tools
}

// ToolsOf returns the tools of the server with the given name, if there is one.
func (c *Client) ToolsOf(server string) []*tool.Tool { return slices.Clone(c.tools[server]) }

// Problems returns what Connect had to leave out.
func (c *Client) Problems() []Problem { return slices.Clone(c.problems) }

// Close ends every session and child process, by force if asking does not work.
// Calls that are still running, and later ones, fail.
func (c *Client) Close() {
	var closing sync.WaitGroup
	for _, s := range c.servers {
		closing.Go(s.close)
	}
	closing.Wait()
}
