package deepagent

import (
	"context"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// skillSources returns the sources of the agent and of its sub-agents.
func (c *Config) skillSources() []string {
	sources := slices.Clone(c.Skills)
	for _, sub := range c.SubAgents {
		sources = append(sources, sub.Skills...)
	}
	return distinct(cleaned(sources))
}

// cleaned leaves out the paths that the middleware will refuse.
func cleaned(paths []string) (clean []string) {
	for _, path := range paths {
		if name, err := backend.Clean(path); err == nil && strings.TrimSpace(path) != "" {
			clean = append(clean, name)
		}
	}
	return clean
}

func inside(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path+"/", pathtree.Inside(dir)) })
}

// isFixed reports whether a memory file is part of the agent, rather than its notes.
func isFixed(path string, sources []string, rules []permission.Rule) bool {
	return inside(path, sources) || permission.Denies(rules, permission.Write, path)
}

// files records the skills or the memory that m serves, and returns what skills add to
// the prompt.
func (d *describer) files(ctx context.Context, p *plan, m react.Middleware, a *definition.Agent) (listing string) {
	user, ok := m.(storage.User)
	if !ok {
		return ""
	}
	b, paths := user.Files()
	copies := d.copies
	if slices.Contains(p.handAdded, m.Name()) {
		copies = map[string]*storage.Copy{} // it may have a backend of its own
	}
	hashes := func(path string) (_ map[string]string, read bool) {
		if _, tried := copies[path]; !tried {
			copies[path], _ = storage.Read(ctx, b, path) // a sealed build has refused any failure
		}
		return d.hash(copies[path]), copies[path] != nil
	}

	if lister, ok := m.(interface{ Listing([]skills.Skill) string }); ok {
		var readable []string
		for _, path := range paths {
			files, read := hashes(path)
			if a.Skills = append(a.Skills, definition.Source{Path: path, Files: files, Unread: !read}); read {
				readable = append(readable, path)
			}
		}
		found, _, _ := skills.Load(ctx, b, readable...) // it fails only with ctx, which the caller checks
		return lister.Listing(found)
	}
	for _, path := range paths {
		file := definition.Memory{Path: path, Fixed: isFixed(path, d.sources, p.permissions)}
		if file.Fixed {
			files, _ := hashes(path)
			for name, hash := range files {
				if strings.EqualFold(name, path) {
					file.Hash = hash
				}
			}
			file.Unread = file.Hash == ""
		} else {
			file.Storage, file.SharedWith = storage.Sharing(b, path)
		}
		a.Memory = append(a.Memory, file)
	}
	return ""
}

func (d *describer) hash(c *storage.Copy) map[string]string {
	if c == nil {
		return nil
	}
	if d.hashes[c] == nil {
		d.hashes[c] = map[string]string{}
		for path, content := range c.Files {
			d.hashes[c][path], d.contents = definition.Hash(content), append(d.contents, content)
		}
	}
	return d.hashes[c]
}
