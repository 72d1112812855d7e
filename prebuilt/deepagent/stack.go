package deepagent

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/task"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	tuningMiddleware        = "ProfileMiddleware"
	filesystemMiddleware    = "FilesystemMiddleware"
	subAgentMiddleware      = task.Middleware
	offloadMiddleware       = "OffloadMiddleware"
	summarizationMiddleware = "SummarizationMiddleware"
	skillsMiddleware        = "SkillsMiddleware"
	memoryMiddleware        = "MemoryMiddleware"
	permissionMiddleware    = "PermissionMiddleware"
	structuredMiddleware    = "StructuredOutputMiddleware"
)

// The built-in middleware stands outside the caller's or inside it, in this order.
// Structured output has a place too, so that the context budget counts its tool.
var (
	outerMiddleware = []string{tuningMiddleware, structuredMiddleware, filesystemMiddleware, subAgentMiddleware, offloadMiddleware, summarizationMiddleware}
	innerMiddleware = []string{skillsMiddleware, memoryMiddleware, permissionMiddleware}
)

// irreplaceable names the setting that each of these enforces.
var irreplaceable = map[string]string{tuningMiddleware: "Profiles", permissionMiddleware: "Permissions"}

// One file tool result may fill a quarter of the window, at four characters a token,
// within these bounds.
const minOutput, maxOutput = 500, 80_000

// stack returns p's middleware, outermost first, before any is excluded.
func (p *plan) stack(d draft, agents task.Roster, found *problems) []react.Middleware {
	given := d.given(p.profile.Middleware)
	for _, m := range given {
		if m != nil {
			p.handAdded = append(p.handAdded, m.Name())
		}
	}
	files := servedBy(given, p.backend)
	fill := func(names []string) (filled []react.Middleware) {
		for _, name := range names {
			if i := indexOf(given, name); i >= 0 {
				if setting, ok := irreplaceable[name]; ok {
					found.addf(p.where, "%s cannot be replaced or added by hand: set %s, which reach sub-agents too", name, setting)
				}
				p.checkPaths(d, given[i], found)
				filled = append(filled, given[i])
				given = slices.Delete(given, i, i+1)
			} else if m := found.valid(p.where, p.builtIn(name, agents, files)); m != nil {
				filled = append(filled, m)
			}
		}
		return filled
	}
	outer, inner := fill(outerMiddleware), fill(innerMiddleware)
	return slices.Concat(outer, given, inner)
}

// servedBy returns the backend of a replacement for the file tools, or else fallback.
// Saved text must be where read_file looks, and rules must know of its links and shell.
func servedBy(given []react.Middleware, fallback backend.Backend) backend.Backend {
	if i := indexOf(given, filesystemMiddleware); i >= 0 {
		if user, ok := given[i].(storage.User); ok {
			b, _ := user.Files()
			return b
		}
	}
	return fallback
}

// checkPaths reports the Skills or Memory that a replacement would silently drop.
func (p *plan) checkPaths(d draft, replacement react.Middleware, found *problems) {
	user, ok := replacement.(storage.User)
	if !ok || d.Fork {
		return // a fork's are inherited, and this is its way to have others
	}
	_, served := user.Files()
	for _, path := range cleaned(map[string][]string{skillsMiddleware: p.skills, memoryMiddleware: p.memory}[replacement.Name()]) {
		if !slices.Contains(served, path) {
			found.addf(p.where, "a middleware replaces %s, so %s would go unused: give it that path too", replacement.Name(), path)
		}
	}
}

// given returns the caller's middleware and then the profile's extras. One of the
// caller's that is named like an extra takes its place.
func (d draft) given(extras []react.Middleware) []react.Middleware {
	own := slices.Clone(d.Middleware)
	for _, m := range d.replacements {
		if m != nil && (indexOf(extras, m.Name()) >= 0 || slices.Contains(outerMiddleware, m.Name()) || slices.Contains(innerMiddleware, m.Name())) {
			own = append(own, m)
		}
	}
	all := overlay(extras, own)
	return slices.Concat(all[len(extras):], all[:len(extras)])
}

// builtIn makes the named middleware, or returns nil if p has no need of it.
func (p *plan) builtIn(name string, agents task.Roster, files backend.Backend) react.Middleware {
	switch {
	case name == tuningMiddleware:
		return tune(p.profile, agents)
	case name == filesystemMiddleware:
		return filetools.Middleware(p.backend, filetools.Config{MaxOutput: min(max(p.info.Window, minOutput), maxOutput)})
	case name == subAgentMiddleware && len(agents) > 0:
		return roster{agents.Tool(refuseToDelegate)}
	case name == offloadMiddleware:
		return offload.Middleware(files, offload.Config{Window: p.info.Window})
	case name == summarizationMiddleware:
		return summarize.Middleware(files, summarize.Config{Window: p.info.Window})
	case name == skillsMiddleware && len(p.skills) > 0:
		return skills.Middleware(p.backend, skills.Config{Sources: p.skills})
	case name == memoryMiddleware && len(p.memory) > 0:
		return memory.Middleware(p.backend, memory.Config{Paths: p.memory})
	case name == permissionMiddleware && len(p.permissions) > 0:
		return permission.Middleware(files, p.permissions...)
	}
	return nil
}

// roster shows the tool task, and refuses its calls. A fork keeps it, so that its
// requests begin as its parent's do. The main agent swaps it for the real one.
type roster struct{ task *tool.Tool }

func (roster) Name() string          { return subAgentMiddleware }
func (r roster) Tools() []*tool.Tool { return []*tool.Tool{r.task} }

func isRoster(m react.Middleware) bool {
	_, ok := m.(roster)
	return ok
}

func refuseToDelegate(context.Context, task.Args) (string, error) {
	return "", errors.New("you are a sub-agent, and cannot start another; do the job yourself")
}

func indexOf(list []react.Middleware, name string) int {
	return slices.IndexFunc(list, func(m react.Middleware) bool { return m != nil && m.Name() == name })
}

func without(list []react.Middleware, names ...string) []react.Middleware {
	return slices.DeleteFunc(slices.Clone(list), func(m react.Middleware) bool { return m != nil && slices.Contains(names, m.Name()) })
}

// overlay appends top to base, except that a middleware named like one of base takes
// its place. A second of that name is kept, for the agent to refuse.
func overlay(base, top []react.Middleware) []react.Middleware {
	all := slices.Clone(base)
	for n, m := range top {
		if m != nil && indexOf(top, m.Name()) == n && indexOf(base, m.Name()) >= 0 {
			all[indexOf(base, m.Name())] = m
		} else {
			all = append(all, m)
		}
	}
	return all
}
