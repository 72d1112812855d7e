package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

// catalog is the tools that are wanted of a server, sorted by name.
type catalog struct {
	server *server
	listing
}

func (s *server) catalog(ctx context.Context) (catalog, error) {
	conn, err := s.connection(ctx)
	if err != nil {
		return catalog{}, err
	}
	c := catalog{s, listing{slices.Clone(conn.listing.tools), slices.Clone(conn.listing.dropped)}}
	slices.SortStableFunc(c.tools, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	var names []string
	for _, t := range c.tools {
		names = append(names, t.Name)
	}
	for _, name := range s.Tools {
		if !slices.Contains(names, name) && !slices.ContainsFunc(c.dropped, func(p Problem) bool { return p.Tool == name }) {
			return catalog{}, s.failure(fmt.Errorf("tools names %q, which it does not have: choose from %q", name, names), "")
		}
	}
	if len(s.Tools) > 0 {
		c.tools = slices.DeleteFunc(c.tools, func(t *sdk.Tool) bool { return !slices.Contains(s.Tools, t.Name) })
		c.dropped = slices.DeleteFunc(c.dropped, func(p Problem) bool { return !slices.Contains(s.Tools, p.Tool) })
	}
	return c, nil
}

// adopt makes the Client's tools.
func (c *Client) adopt(catalogs []catalog) {
	claims := map[string]int{}
	for _, cat := range catalogs {
		for i, t := range cat.tools {
			if i == 0 || t.Name != cat.tools[i-1].Name {
				claims[plainName(cat.server.Name, t.Name)]++
			}
		}
	}
	taken := map[string]bool{}
	for _, cat := range catalogs {
		s, problems := cat.server, cat.dropped
		if len(cat.tools)+len(problems) == 0 {
			problems = []Problem{{Reason: "it has no tools"}}
		}
		for _, t := range cat.tools {
			// Every claimant gives way, so that the servers' order cannot swap two names.
			name := plainName(s.Name, t.Name)
			if claims[name] > 1 || len(name) > maxName {
				name = markedName(s.Name, t.Name)
			}
			made, err := s.newTool(name, t)
			if taken[name] {
				err = errors.New("an earlier tool has the same name")
			}
			if err != nil {
				problems = append(problems, Problem{Tool: t.Name, Reason: err.Error()})
				continue
			}
			taken[name], c.tools[s.Name] = true, append(c.tools[s.Name], made)
		}
		for _, problem := range problems {
			c.problems = append(c.problems, Problem{Server: s.Name, Tool: problem.Tool, Reason: s.secrets.hide(problem.Reason)})
		}
	}
}

const maxName = 64

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func plainName(server, tool string) string { return notInName.ReplaceAllString(server+"_"+tool, "_") }

func markedName(server, tool string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q%+q", server, tool))
	return fmt.Sprintf("%.55s_%x", plainName(server, tool), sum[:4])
}

func (s *server) newTool(name string, remote *sdk.Tool) (*tool.Tool, error) {
	parameters, err := parametersOf(remote.InputSchema)
	if err != nil {
		return nil, err
	}
	spec := model.ToolSpec{Name: name, Description: cmp.Or(strings.TrimSpace(remote.Description), remote.Title), Parameters: parameters}
	t := tool.FromSchema(spec, func(ctx context.Context, args json.RawMessage) (model.Content, error) {
		return s.call(ctx, remote.Name, args)
	}, markOf(remote.Annotations))
	return t, errors.Unwrap(t.Err())
}

// markOf takes a server at its word. By the protocol, a tool with no hints may change
// anything, and is not idempotent.
func markOf(hints *sdk.ToolAnnotations) tool.Option {
	switch {
	case hints != nil && hints.ReadOnlyHint:
		return tool.ReadOnly()
	case hints != nil && hints.IdempotentHint:
		return tool.Idempotent()
	}
	return tool.AtMostOnce()
}

// parametersOf adds what providers insist on and servers often leave out.
func parametersOf(input any) (json.RawMessage, error) {
	given, isObject := input.(map[string]any)
	complete := map[string]any{"type": "object", "properties": map[string]any{}}
	maps.Copy(complete, given)
	if (!isObject && input != nil) || complete["type"] != "object" {
		return nil, errors.New("unusable schema: it must describe an object")
	}
	return jsonio.Marshal(complete)
}
