package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// config is a config file. The zero value stands for none.
type config struct {
	document
	agentFile
	sum string
}

// agentFile holds the keys of a config file. Its JSON leaves out what is empty, so
// that adding a key here does not change the sum of a file that lacks it.
type agentFile struct {
	agentKeys `yaml:",inline"`
	Memory    []string     `yaml:"memory" json:",omitempty"`
	Todos     bool         `yaml:"todos" json:",omitempty"`
	WebSearch bool         `yaml:"web_search" json:",omitempty"`
	MCP       []mcp.Server `yaml:"mcp_servers" json:",omitempty"`
	SubAgents []subAgent   `yaml:"subagents" json:",omitempty"`
}

// agentKeys are those that the agent and its sub-agents both have.
type agentKeys struct {
	Prompt      string            `yaml:"prompt" json:",omitempty"`
	Model       string            `yaml:"model" json:",omitempty"`
	Context     int               `yaml:"context" json:",omitempty"`
	Approve     []string          `yaml:"approve" json:",omitempty"`
	Permissions []permission.Rule `yaml:"permissions" json:",omitempty"`
	Skills      []string          `yaml:"skills" json:",omitempty"`
}

type subAgent struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	agentKeys   `yaml:",inline"`
	Fork        bool `yaml:"fork" json:",omitempty"`
	// Tools names tool sets. Nil means all of them.
	Tools []string `yaml:"tools" json:",omitzero"`
}

// readConfig reads and checks a file, unless path is empty.
func readConfig(path string) (*config, error) {
	c := &config{document: document{path: path}}
	if path == "" {
		return c, nil
	}
	if err := c.load(&c.agentFile); err != nil {
		return nil, err
	}
	// Comments, layout and line ends are no part of the sum.
	meaning, err := json.Marshal(c.agentFile)
	if err != nil {
		return nil, err
	}
	c.sum = fmt.Sprintf("%x", sha256.Sum256(meaning))
	return c, c.check()
}

// trustedConfig returns the config file only if it says what it did when the user
// named it. It sets the agent's limits and starts programs, and others may write to it.
func (s Settings) trustedConfig() (*config, error) {
	c, err := readConfig(s.Config)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the thread's config file %s is gone: put it back, or give its new place with --config", s.Config)
	case err == nil && c.sum != s.ConfigSum:
		return nil, fmt.Errorf("the thread's config file has changed: read it, then accept it with --config %s", shellescape.Quote(s.Config))
	}
	return c, err
}

// agents yields the agent and each sub-agent, with the way to its keys.
func (c *config) agents() iter.Seq2[[]any, *agentKeys] {
	return func(yield func([]any, *agentKeys) bool) {
		more := yield(nil, &c.agentKeys)
		for i := 0; more && i < len(c.SubAgents); i++ {
			more = yield([]any{"subagents", i}, &c.SubAgents[i].agentKeys)
		}
	}
}

// check finds what is wrong without starting or contacting anything.
func (c *config) check() error {
	for at, agent := range c.agents() {
		if err := checkModel(agent.Model); err != nil && agent.Model != "" {
			c.faultf(append(at, "model"), "model %w", err)
		}
		if err := checkWindow(agent.Context); err != nil {
			c.faultf(append(at, "context"), "context %w", err)
		}
		c.cleanPaths(append(at, "skills"), agent.Skills)
		for i, rule := range agent.Permissions {
			c.checkRule(append(at, "permissions", i), rule)
		}
	}
	c.cleanPaths([]any{"memory"}, c.Memory)

	var sets []string
	if c.WebSearch {
		sets = append(sets, webSearch)
	}
	for i, server := range c.MCP {
		if slices.Contains(sets, server.Name) || server.Name == webSearch {
			c.faultf([]any{"mcp_servers", i}, "the name %q is taken: choose another", server.Name)
		}
		sets = append(sets, server.Name)
	}
	for i := range c.SubAgents {
		c.checkSubAgent(i, sets)
	}
	return c.err()
}

func (c *config) cleanPaths(at []any, paths []string) {
	for i, path := range paths {
		var err error
		if paths[i], err = cleanPath(path); err != nil {
			c.faultf(append(at, i), "%w", err)
		}
	}
}

func (c *config) checkRule(at []any, rule permission.Rule) {
	if rule.Mode == "" {
		c.faultf(at, "the permission has no mode: add allow, deny or interrupt")
	}
	if err := rule.Validate(); err != nil {
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			c.faultf(at, "the permission is not valid: %s", problem)
		}
	}
}

func (c *config) checkSubAgent(i int, sets []string) {
	sub, at := c.SubAgents[i], []any{"subagents", i}
	switch {
	case strings.TrimSpace(sub.Name) == "":
		c.faultf(at, "the sub-agent has no name: add one")
	case slices.ContainsFunc(c.SubAgents[:i], func(other subAgent) bool { return strings.EqualFold(other.Name, sub.Name) }):
		c.faultf(at, "two sub-agents are named %q: rename one", sub.Name)
	}
	if strings.TrimSpace(sub.Description) == "" {
		c.faultf(at, "the sub-agent has no description: add one that tells the agent when to use it")
	}
	if sub.Fork && sub.Skills != nil {
		c.faultf(append(at, "skills"), "a fork has the agent's skills: remove skills, or fork")
	}
	for j, name := range sub.Tools {
		if !slices.Contains(sets, name) {
			c.faultf(append(at, "tools", j), "tools names %q, but chooses only among this file's MCP servers and web_search, which are %q: every sub-agent has the file tools", name, sets)
		}
	}
}

func (c *config) checkShell() error {
	for at, agent := range c.agents() {
		if len(agent.Permissions) > 0 {
			return c.blame(errors.New("commands would get round these permissions: give --shell=off, or remove them and list execute under approve"), append(at, "permissions")...)
		}
	}
	return nil
}

// rules words the approvals and permissions, one to a line.
func (c *config) rules() []string {
	rules := c.agentKeys.rules("")
	for _, sub := range c.SubAgents {
		rules = append(rules, sub.rules(" (sub-agent "+sub.Name+")")...)
	}
	return rules
}

func (a agentKeys) rules(whose string) (rules []string) {
	for _, name := range slices.Sorted(slices.Values(a.Approve)) {
		rules = append(rules, "ask before "+name+whose)
	}
	for _, rule := range a.Permissions {
		for _, path := range rule.Paths {
			rules = append(rules, strings.ToLower(fmt.Sprintf("%s %s ", rule.Mode, rule.Operations))+path+whose)
		}
	}
	return rules
}
