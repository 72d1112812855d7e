package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const (
	fileName   = "SKILL.md"
	maxFileMiB = 10
	maxEntries = 1000 // of one source
)

// Skill is what a SKILL.md says about itself.
type Skill struct {
	// Path is that of the SKILL.md, in the backend.
	Path          string            `json:"path"`
	Name          string            `json:"name"`
	Description   string            `json:"description"`
	License       string            `json:"license,omitempty"`
	Compatibility string            `json:"compatibility,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
	// AllowedTools is the author's advice. Nothing enforces it.
	AllowedTools []string `json:"allowed_tools,omitempty"`
}

// Problem reports a file that was skipped, or a warning about one. During a run it
// is also sent to the custom stream.
type Problem struct {
	// Type is "skill_problem".
	Type string `json:"type"`
	// Path is empty if there is no file to blame, as for an unknown pinned name.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Skipped is false for a warning, after which the skill is still in use.
	Skipped bool `json:"skipped"`
}

// String returns the problem as a line for a log.
func (p Problem) String() string {
	switch {
	case p.Path == "":
		return p.Reason
	case p.Skipped:
		return "skipped " + p.Path + ": " + p.Reason
	}
	return p.Path + ": " + p.Reason
}

func warning(path, reason string) Problem {
	return Problem{Type: "skill_problem", Path: path, Reason: reason}
}

func skipped(path, reason string) Problem {
	problem := warning(path, reason)
	problem.Skipped = true
	return problem
}

// Load reads the skills of sources, sorted by name. It needs no running agent, unless
// the backend does.
//
// A source is a folder whose subfolders each hold a SKILL.md, or one such subfolder.
// Of two skills with one name, the later wins. Whatever cannot be used is among the
// problems; the error is for an invalid path or a cancellation.
func Load(ctx context.Context, b backend.Backend, sources ...string) ([]Skill, []Problem, error) {
	sources, err := cleanSources(sources)
	if err != nil {
		return nil, nil, err
	}
	l := &loader{backend: b, skills: map[string]Skill{}}
	for _, source := range sources {
		if err := l.source(ctx, source); err != nil {
			return nil, nil, err
		}
	}
	// Never nil, which in Metadata means "not loaded".
	skills := slices.AppendSeq([]Skill{}, maps.Values(l.skills))
	slices.SortFunc(skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return skills, l.problems, nil
}

func cleanSources(sources []string) (clean []string, _ error) {
	for _, source := range sources {
		if strings.TrimSpace(source) == "" {
			return nil, errors.New(`skills: a source is empty: name a folder, such as "/skills"`)
		}
		source, err := backend.Clean(source)
		if err != nil {
			return nil, fmt.Errorf("skills: source: %w", err)
		}
		clean = append(clean, source)
	}
	return clean, nil
}

type loader struct {
	backend  backend.Backend
	skills   map[string]Skill
	problems []Problem
}

func (l *loader) skip(path, reason string) { l.problems = append(l.problems, skipped(path, reason)) }

// failed reports err as the reason to skip path, unless it must stop the run.
func (l *loader) failed(ctx context.Context, path string, err error) error {
	switch {
	case react.Halts(ctx, err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		l.skip(path, "it does not exist: give its path in the agent's file system")
	default:
		l.skip(path, handwritten.Reason(err))
	}
	return nil
}

func (l *loader) source(ctx context.Context, dir string) error {
	entries, err := l.backend.List(ctx, dir)
	switch {
	case errors.Is(err, backend.ErrNotDir):
		return l.file(ctx, dir)
	case err != nil:
		return l.failed(ctx, dir, err)
	case len(entries) > maxEntries:
		l.skip(dir, fmt.Sprintf("it has more than %d entries: name the folder that holds just the skills", maxEntries))
		return nil
	}
	// What lies beside a SKILL.md belongs to that skill, and is no slip.
	isSkill, err := l.folder(ctx, entries)
	for _, entry := range entries {
		name := strings.ToLower(path.Base(entry.Path))
		switch {
		case err != nil:
			return err
		case entry.IsDir:
			err = l.subfolder(ctx, entry.Path, isSkill || strings.HasPrefix(name, "."))
		case isSkill:
		case entry.IsSpecial:
			l.skip(entry.Path, "it is a link that leads nowhere or out of the agent's file system, or a special file: copy the skill here")
		case path.Ext(name) == ".md" && name != "readme.md":
			l.skip(entry.Path, "a skill needs a folder: move it to "+path.Join(dir, strings.TrimSuffix(name, ".md"), fileName))
		case path.Ext(name) == ".zip" || path.Ext(name) == ".skill":
			l.skip(entry.Path, "it is an archive: unpack it here")
		}
	}
	return err
}

func (l *loader) subfolder(ctx context.Context, dir string, optional bool) error {
	entries, err := l.backend.List(ctx, dir)
	if err != nil {
		return l.failed(ctx, dir, err)
	}
	if found, err := l.folder(ctx, entries); found || optional {
		return err
	}
	remedy := "add one, or if it groups skills, make it a source"
	for _, entry := range entries {
		if name := path.Base(entry.Path); !entry.IsDir && strings.HasPrefix(strings.ToLower(name), "skill") {
			remedy = "rename " + name
		}
	}
	l.skip(dir, "it has no "+fileName+": "+remedy)
	return nil
}

// folder loads the SKILL.md among entries, in any letter case. Capitals sort first,
// so the proper spelling wins.
func (l *loader) folder(ctx context.Context, entries []backend.Entry) (found bool, _ error) {
	var first string
	for _, entry := range entries {
		switch {
		case entry.IsDir || !strings.EqualFold(path.Base(entry.Path), fileName):
		case first == "":
			first = entry.Path
		default:
			l.skip(entry.Path, first+" is used instead: remove one of them")
		}
	}
	if first == "" {
		return false, nil
	}
	return true, l.file(ctx, first)
}

func (l *loader) file(ctx context.Context, path string) error {
	text, err := handwritten.Read(ctx, l.backend, path, maxFileMiB)
	if err != nil {
		return l.failed(ctx, path, err)
	}
	skill, warnings, err := parse(path, text)
	if err != nil {
		return l.failed(ctx, path, err)
	}
	switch earlier, ok := l.skills[skill.Name]; {
	case ok && earlier.Path == path:
		return nil // two sources overlap
	case ok:
		l.skip(earlier.Path, fmt.Sprintf("%s is also named %q, and takes its place", path, skill.Name))
	}
	for _, reason := range warnings {
		l.problems = append(l.problems, warning(path, reason))
	}
	l.skills[skill.Name] = skill
	return nil
}
