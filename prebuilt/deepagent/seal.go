package deepagent

import (
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// unnamed is the name of a sealed agent that was given none, since a header needs one.
const unnamed = "agent"

// seal refuses the settings that cannot be sealed, and puts copies of the skills and
// the fixed memory in the place of the originals. It returns those by path.
func (c *Config) seal(ctx context.Context, found *problems) map[string]*storage.Copy {
	if c.SigningKey != nil && len(c.SigningKey) != ed25519.PrivateKeySize {
		found.addf("", "SigningKey has %d bytes, not 64: for a seed, pass ed25519.NewKeyFromSeed(seed)", len(c.SigningKey))
	}
	for _, sub := range c.CompiledSubAgents {
		found.addf("", "sub-agent %q is compiled or remote, so a sealed agent cannot describe it: declare it in SubAgents", sub.Name())
	}
	for _, sub := range c.AsyncSubAgents {
		found.addf("", "sub-agent %q is async, so it runs on a server that a sealed agent cannot answer for: declare it in SubAgents", sub.Name)
	}
	for _, sub := range c.SubAgents {
		if sub.Fork {
			found.addf("", "sub-agent %q is a fork, which a sealed agent cannot have: remove its Fork, and give it a prompt of its own", sub.Name)
		}
	}
	if unconfined := errors.Join(storage.Unconfined(c.Backend)...); unconfined != nil {
		found.add("", unconfined)
		return nil
	}

	sources, copies := c.skillSources(), map[string]*storage.Copy{}
	read := func(what, path string) {
		if copied, err := storage.Read(ctx, c.Backend, path); err != nil {
			found.addf("", "a sealed agent reads its %s at build, but cannot read %s: %w", what, path, err)
		} else {
			copies[path] = copied
		}
	}
	for _, source := range sources {
		if inside(backend.ArtifactsRoot(c.Backend), []string{source}) {
			found.addf("", "the skills in %s would be sealed, but large results and old messages are saved there: keep the skills in a folder of their own", source)
		} else {
			read("skills", source)
		}
	}
	for _, path := range cleaned(c.Memory) {
		if isFixed(path, sources, c.Permissions) {
			read("fixed memory", path)
		}
	}
	frozen, err := storage.Freeze(ctx, c.Backend, copies)
	if found.add("", err); err == nil {
		c.Backend = frozen
	}
	return copies
}

// checkSealable refuses the middleware and tools that a definition cannot answer for.
func (p *plan) checkSealable(found *problems) {
	offers := func(name string) bool {
		return !slices.Contains(p.profile.ExcludedTools, name) && p.hasTool(name)
	}
	for _, m := range p.middleware {
		if m == nil || !slices.Contains(p.handAdded, m.Name()) {
			continue
		}
		if reason := unsealable(m, offers(task.Name)); reason != "" {
			found.addf(p.where, "a sealed agent cannot have the middleware %q, %s", m.Name(), reason)
		} else if user, ok := m.(storage.User); ok {
			b, _ := user.Files()
			if err := errors.Join(storage.Unconfined(b)...); err != nil {
				found.addf(p.where, "middleware %q: %w", m.Name(), err)
			}
		}
	}
	if offers("execute") && !backend.CanExecute(p.backend) {
		found.addf(p.where, `a sealed agent cannot have a shell, and takes the tool "execute" for one: remove it, or if it is none, rename it`)
	}
}

// unsealable also looks at channels, which give away middleware under another name.
func unsealable(m react.Middleware, canDelegate bool) (reason string) {
	is := func(name, channel string) bool {
		provider, ok := m.(react.ChannelProvider)
		return m.Name() == name || ok && slices.ContainsFunc(provider.Channels(), func(c state.Channel) bool { return c.Name() == channel })
	}
	_, runsGraphs := m.(react.SubgraphProvider)
	switch {
	case is(skillsMiddleware, "skills_metadata"):
		return "which is hand-added skills: set Skills instead"
	case is(memoryMiddleware, "memory_contents"):
		return "which is hand-added memory: set Memory instead"
	case runsGraphs || strings.HasSuffix(m.Name(), subAgentMiddleware) || is(asyncMiddleware, async.Tasks.Name()):
		return "which adds sub-agents by hand: set SubAgents instead"
	case m.Name() == filesystemMiddleware:
		return "whose tools could reach past the sealed files: remove it, and exclude tools in a profile"
	case is("RubricMiddleware", "rubric"):
		return "since rubric grading runs an agent on instructions from each run's input: remove it"
	case is("InterpreterMiddleware", "interpreter_variables") && canDelegate:
		return "whose programs make sub-agents at run time: remove it, or the agent's sub-agents"
	}
	return ""
}
