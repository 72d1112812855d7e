// Package profile tunes a deep agent to the model that it runs on: its prompt, its
// tools and its middleware. Profiles are values, passed in deepagent.Config.Profiles.
// Each agent and sub-agent gets those of its own model.
package profile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// Profile holds the changes for one provider or one model. A nil pointer leaves the
// setting to the profiles below; new("") clears it.
type Profile struct {
	// Key is "provider" or "provider:model", as the model describes itself. It is split
	// at the first colon, so "ollama:qwen3:8b" names the model "qwen3:8b".
	Key string
	// Optional allows a profile that matches none of the agent's models. Otherwise that
	// is an error, since behind a gateway a model has another provider's name. It also
	// allows the names of tools that the agent lacks.
	Optional bool

	// BasePrompt and then PromptSuffix follow the agent's own system prompt.
	BasePrompt, PromptSuffix *string
	// ToolDescriptions replaces descriptions, by tool name. In that of "task",
	// "{available_agents}" stands for the list of sub-agents.
	ToolDescriptions map[string]string
	// ExcludedTools are not offered to the model, and do not run if they are called.
	ExcludedTools []string
	// ExcludedMiddleware is left out, by name. That for files, sub-agents and
	// permissions cannot be.
	ExcludedMiddleware []string
	// Middleware follows the agent's own. Of two with one name, the later profile's
	// takes the earlier one's place.
	Middleware []react.Middleware

	// GeneralPurpose changes that sub-agent.
	GeneralPurpose GeneralPurpose
}

// GeneralPurpose changes the sub-agent "general-purpose". Its zero value changes nothing.
type GeneralPurpose struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	Enabled                   *bool
	Description, SystemPrompt string
}

// Matches reports whether the profile is for the model. Letter case does not count,
// and "ollama:qwen3" and "ollama:qwen3:latest" are one model.
func (p Profile) Matches(m model.Info) bool {
	provider, name, exact := strings.Cut(p.Key, ":")
	return strings.EqualFold(provider, m.Provider) && (!exact || untagged(name) == untagged(m.Name))
}

func untagged(name string) string { return strings.TrimSuffix(strings.ToLower(name), ":latest") }

// Validate returns every mistake that shows in the profile alone.
func (p Profile) Validate() error {
	var problems []error
	for part := range strings.SplitSeq(p.Key, ":") {
		if part == "" || part != strings.TrimSpace(part) {
			problems = append(problems, errors.New(`its Key has an empty or padded part: write "provider" or "provider:model"`))
			break
		}
	}
	for _, name := range p.ExcludedMiddleware {
		if remedy, ok := indispensable[name]; ok {
			problems = append(problems, fmt.Errorf("%s cannot be excluded: %s", name, remedy))
		}
	}
	if slices.Contains(p.Middleware, nil) {
		problems = append(problems, errors.New("a middleware is nil: remove it"))
	}
	return errors.Join(problems...)
}

var indispensable = map[string]string{
	"FilesystemMiddleware": "list its tools in ExcludedTools instead",
	"SubAgentMiddleware":   `list "task" in ExcludedTools instead`,
	"PermissionMiddleware": "change the agent's Permissions instead",
}

// For returns what applies to a model: its built-in profile, under those of its
// provider, under those of the model itself. Of two with one key the later is on top.
// On top, a set field wins, maps merge and lists unite.
func For(m model.Info, profiles ...Profile) Profile {
	merged := builtIn(m.Name)
	merged.Key = m.Provider + ":" + m.Name
	for _, exact := range []bool{false, true} {
		for _, p := range profiles {
			if p.Matches(m) && strings.Contains(p.Key, ":") == exact {
				merged.merge(p)
			}
		}
	}
	return merged
}

// merge lays top over p, which owns its maps and slices.
func (p *Profile) merge(top Profile) {
	p.BasePrompt, p.PromptSuffix = cmp.Or(top.BasePrompt, p.BasePrompt), cmp.Or(top.PromptSuffix, p.PromptSuffix)
	p.ExcludedTools = union(p.ExcludedTools, top.ExcludedTools)
	p.ExcludedMiddleware = union(p.ExcludedMiddleware, top.ExcludedMiddleware)
	if p.ToolDescriptions == nil {
		p.ToolDescriptions = maps.Clone(top.ToolDescriptions)
	} else {
		maps.Copy(p.ToolDescriptions, top.ToolDescriptions)
	}
	below := len(p.Middleware)
	for _, m := range top.Middleware {
		i := slices.IndexFunc(p.Middleware[:below], func(old react.Middleware) bool { return m != nil && old.Name() == m.Name() })
		if i >= 0 {
			p.Middleware[i] = m
		} else if m != nil {
			p.Middleware = append(p.Middleware, m)
		}
	}
	p.GeneralPurpose = GeneralPurpose{
		Enabled:      cmp.Or(top.GeneralPurpose.Enabled, p.GeneralPurpose.Enabled),
		Description:  cmp.Or(top.GeneralPurpose.Description, p.GeneralPurpose.Description),
		SystemPrompt: cmp.Or(top.GeneralPurpose.SystemPrompt, p.GeneralPurpose.SystemPrompt),
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
