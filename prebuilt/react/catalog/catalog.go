// Package catalog gives an agent more tools than its model could be shown at once.
//
// The model sees the agent's own tools and search_tools. What a search finds is offered
// in full from the next turn on. To the agent the catalogue's tools are like any other,
// so InterruptOn, guards and wrappers apply to them by name.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	policy = "catalog"

	defaultResults   = 5
	defaultMaxTokens = 2000
	maxTools         = 20_000
)

// Config describes a catalogue. Only Groups is required.
type Config struct {
	Groups []Group
	// Embedder, unless nil, ranks by meaning rather than by words. The tools are embedded
	// at the first search. While it fails, searches rank by words and say so.
	Embedder store.Embedder
	// MaxResults is the most tools that a search finds. The default is 5.
	MaxResults int
	// MaxTokens bounds the schemas that stay loaded. Those least recently found or
	// called go first, but the latest always stays. The default is 2,000.
	MaxTokens int
}

// Group is a set of tools, such as those of one MCP server.
type Group struct {
	Name, Description string
	Tools             []*tool.Tool
}

type entry struct {
	*tool.Tool
	group string
	// size is that of its schema, in tokens.
	size int
}

type catalog struct {
	Config
	entries []entry
	byName  map[string]int
	search  *tool.Tool
	words   func() *wordIndex
	meaning *vectorIndex
}

const middlewareName = "CatalogMiddleware"

// Middleware returns the middleware, named "CatalogMiddleware", that offers search_tools.
func Middleware(config Config) react.Middleware {
	config.Groups = slices.Clone(config.Groups)
	config.MaxResults, config.MaxTokens = cmp.Or(config.MaxResults, defaultResults), cmp.Or(config.MaxTokens, defaultMaxTokens)
	c := &catalog{Config: config, byName: map[string]int{}}
	var problems []error
	seen := map[string]bool{"": true}
	for _, group := range config.Groups {
		folded := strings.ToLower(group.Name)
		if seen[folded] || folded != strings.TrimSpace(folded) {
			problems = append(problems, fmt.Errorf("the group name %q is empty, padded or taken: give each its own", group.Name))
		}
		if seen[folded] = true; len(group.Tools) == 0 {
			problems = append(problems, fmt.Errorf("the group %q has no tools: remove it, or check the name of its server", group.Name))
		}
		for _, t := range group.Tools {
			problems = append(problems, c.add(group.Name, t))
		}
	}
	if n := len(c.entries); n == 0 || n > maxTools {
		problems = append(problems, fmt.Errorf("Config.Groups has %d tools: pass from 1 to %d", n, maxTools))
	}
	if config.MaxResults < 0 || config.MaxTokens < 0 {
		problems = append(problems, errors.New("Config.MaxResults or Config.MaxTokens is negative: leave it zero for the default"))
	}
	if err := errors.Join(problems...); err != nil {
		return invalid.Middleware(middlewareName, err)
	}
	c.search, c.words = c.searchTool(), sync.OnceValue(func() *wordIndex { return indexWords(c.entries) })
	if config.Embedder != nil {
		c.meaning = &vectorIndex{embedder: config.Embedder, entries: c.entries, turn: make(chan struct{}, 1)}
	}
	return c
}

func (c *catalog) add(group string, t *tool.Tool) error {
	if err := t.Err(); err != nil {
		return fmt.Errorf("group %q: %w", group, err)
	}
	if _, taken := c.byName[t.Name()]; taken || t.Name() == searchName {
		return fmt.Errorf("two tools are named %q: rename one", t.Name())
	}
	c.byName[t.Name()] = len(c.entries)
	c.entries = append(c.entries, entry{t, group, tokens.Tools([]model.ToolSpec{t.Spec()})})
	return nil
}

func (*catalog) Name() string              { return middlewareName }
func (*catalog) Channels() []state.Channel { return []state.Channel{Scope, loaded} }

func (c *catalog) Tools() []*tool.Tool {
	tools := []*tool.Tool{c.search}
	for _, e := range c.entries {
		tools = append(tools, e.Tool)
	}
	return tools
}

func (c *catalog) Declare() react.Declaration {
	groups := map[string][]string{}
	for _, e := range c.entries {
		groups[e.group] = append(groups[e.group], e.Name())
	}
	return react.Declaration{Tools: c.Tools()[1:], Settings: map[string]any{
		"groups": groups, "by_embeddings": c.Embedder != nil, "results": c.MaxResults, "max_tokens": c.MaxTokens,
	}}
}

// WrapModelCall hides the tools that are not loaded. The rest keep their order, so that
// using one does not spoil the provider's prompt cache.
func (c *catalog) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	groups, err := Scope.Read(ctx)
	if err == nil {
		err = c.checkScope(ctx, groups)
	}
	if err != nil {
		return react.ModelResult{}, err
	}
	schemas, err := loaded.Read(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	var offered []model.ToolSpec
	for _, spec := range call.Tools {
		i, listed := c.byName[spec.Name]
		if !listed || scope(groups).has(c.entries[i].group) && (holds(schemas, spec.Name) || spec.Name == call.ToolChoice) {
			offered = append(offered, spec)
		}
	}
	call.Tools = offered
	return next(ctx, call)
}

// WrapToolCall keeps the answer to an unknown name from listing the whole catalogue.
func (c *catalog) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	result, err := next(ctx, call)
	var unknown interface{ UnknownTool() }
	if errors.As(err, &unknown) {
		err = fmt.Errorf("there is no tool named %.64q; find one with %s", call.Name, searchName)
	}
	return result, err
}

// GuardToolCall enforces the scope, and loads a tool that is called: if its arguments
// were a guess, the model then has the schema.
func (c *catalog) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	err := c.ScreenToolCall(ctx, call)
	if i, listed := c.byName[call.Tool.Name()]; listed && err == nil {
		_, err = c.load(ctx, c.entries[i])
	}
	if err != nil {
		return model.Message{}, err
	}
	return next(ctx, call)
}
