package permission

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// filter judges the entries that one search comes across.
type filter struct {
	access
	// realDirs saves resolving a directory for each of its entries.
	realDirs map[string]string
}

func (a access) filter() sight.Filter {
	return (&filter{access: a, realDirs: map[string]string{a.spelt: a.real}}).verdict
}

func (f *filter) verdict(ctx context.Context, entry backend.Entry) sight.Verdict {
	target, err := f.target(ctx, entry)
	switch {
	case leadsNowhere(err):
		target = entry.Path
	case err != nil:
		return sight.Sealed
	}
	places := []place{f.place(entry.Path)}
	if target != entry.Path {
		places = append(places, f.place(target))
	}
	switch mode := f.mode(Read, places...); {
	case mode == Deny && slices.ContainsFunc(places, f.sealed):
		return sight.Sealed
	case mode == Deny:
		return sight.Hidden
	case mode == Interrupt && f.mode(Read, places[0]) == Allow && !strings.HasPrefix(target+"/", pathtree.Inside(f.real)):
		// A link has led out of the tree that a person was asked about, if one was.
		return sight.Withheld
	}
	return sight.Shown
}

// target returns the path, with no links, that an entry leads to.
func (f *filter) target(ctx context.Context, entry backend.Entry) (_ string, err error) {
	if entry.IsLink {
		return backend.Resolve(ctx, f.backend, entry.Path)
	}
	dir := path.Dir(entry.Path)
	realDir, known := f.realDirs[dir]
	if !known {
		if realDir, err = backend.Resolve(ctx, f.backend, dir); err != nil {
			return "", err
		}
		f.realDirs[dir] = realDir
	}
	return path.Join(realDir, path.Base(entry.Path)), nil
}

// GuardModelCall takes denied files out of the notice of conflicts.
func (m *middleware) GuardModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	if len(call.After) == 0 || m.stateDir == "" {
		return next(ctx, call)
	}
	p, err := m.policy(ctx)
	if err != nil {
		return react.ModelResult{}, err
	}
	var hidden []string
	for _, conflict := range p.conflicts {
		if p.mode(Read, p.place(conflict.Path), p.place(conflict.Copy)) == Deny {
			hidden = append(hidden, conflict.String())
		}
	}
	if len(hidden) > 0 {
		call.After = withoutLines(call.After, hidden)
	}
	return next(ctx, call)
}

func withoutLines(messages []model.Message, unwanted []string) (kept []model.Message) {
	for _, message := range messages {
		lines := strings.Split(message.Text(), "\n")
		rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(unwanted, line) })
		if len(rest) < len(lines) {
			message.Content = model.Text(strings.Join(rest, "\n"))
		}
		if len(rest) > 0 {
			kept = append(kept, message)
		}
	}
	return kept
}
