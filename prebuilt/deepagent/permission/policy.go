package permission

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
)

// policy is the rules as they stand for one call, given where the links then lead.
type policy struct {
	backend   backend.Backend
	rules     []rule
	conflicts []backend.Conflict
}

// policy widens each rule that restricts a link to where the link leads. An Allow rule
// is not widened, or whoever made a link would choose what it allows.
func (m *middleware) policy(ctx context.Context) (_ *policy, err error) {
	p := &policy{backend: m.backend, rules: slices.Clone(m.rules)}
	if p.conflicts, err = statefiles.Conflicts(ctx, m.stateDir); err != nil {
		return nil, err
	}
	for i, r := range p.rules {
		if r.mode == Allow {
			continue
		}
		var patterns []pattern
		for _, spelt := range r.patterns {
			patterns = withFolded(patterns, spelt)
			switch target, err := backend.Resolve(ctx, m.backend, spelt.root()); {
			case leadsNowhere(err):
			case err != nil:
				return nil, unchecked{err}
			case target != spelt.root():
				patterns = withFolded(patterns, pattern{prefix: split(target), rest: spelt.rest})
			}
		}
		p.rules[i].patterns = patterns
	}
	return p, nil
}

// leadsNowhere reports whether err says that no tool could follow a path either.
func leadsNowhere(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) ||
		errors.Is(err, backend.ErrInvalidPath) || errors.Is(err, backend.ErrNotDir)
}

// unchecked keeps a rule's path, which its cause names, from the model.
type unchecked struct{ cause error }

func (u unchecked) Unwrap() error { return u.cause }

func (u unchecked) Error() string {
	cause := u.cause
	if named, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = named.Err
	}
	return fmt.Sprintf("the permissions could not be checked, so nothing was done: %v", cause)
}

func (p *policy) place(path string) place {
	return placeOf(path, func(path string) bool {
		return slices.ContainsFunc(p.conflicts, func(c backend.Conflict) bool { return c.Copy == path })
	})
}

// mode gives each place the mode of the first rule that matches, and returns the
// strictest.
func (p *policy) mode(op Operation, places ...place) Mode {
	mode := Allow
	for _, at := range places {
		for _, r := range p.rules {
			if slices.Contains(r.operations, op) && r.reach(at)&reachSelf != 0 {
				mode = stricter(mode, r.mode)
				break
			}
		}
	}
	return mode
}

// reaches reports whether any rule of a mode bears on a place in that way, whatever
// the order of the rules.
func (p *policy) reaches(op Operation, mode Mode, how reach, places ...place) bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool {
		return r.binds(op, mode) && slices.ContainsFunc(places, func(at place) bool { return r.reach(at)&how != 0 })
	})
}

// sealed reports whether it is certain that nothing below a place may be read.
func (p *policy) sealed(at place) bool {
	for _, r := range p.rules {
		switch {
		case !slices.Contains(r.operations, Read):
		case r.mode == Deny && r.reach(at)&reachAll != 0:
			return true
		case r.mode != Deny && r.reach(at)&reachInside != 0:
			return false
		}
	}
	return false
}
