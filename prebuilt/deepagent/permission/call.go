package permission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// use is what a file tool does with its path.
type use struct {
	operations []Operation
	// searches and deletes mark the tools that reach below the path.
	searches, deletes bool
}

var fileTools = map[string]use{
	"ls":         {operations: []Operation{Read}, searches: true},
	"glob":       {operations: []Operation{Read}, searches: true},
	"grep":       {operations: []Operation{Read}, searches: true},
	"read_file":  {operations: []Operation{Read}},
	"write_file": {operations: []Operation{Write}},
	"edit_file":  {operations: []Operation{Write, Read}},
	"delete":     {operations: []Operation{Write}, deletes: true},
}

// path finds the clean path in repaired arguments.
func (u use) path(args json.RawMessage) (string, error) {
	key := "file_path"
	if u.searches {
		key = "path"
	}
	// A struct would also take the key in another letter case.
	var fields map[string]json.RawMessage
	var name string
	if json.Unmarshal(args, &fields) != nil || (fields[key] != nil || !u.searches) && json.Unmarshal(fields[key], &name) != nil {
		return "", fmt.Errorf("%w: the call has no %s to check against the permissions", fs.ErrPermission, key)
	}
	return backend.Clean(name)
}

// access is a call that is not denied.
type access struct {
	*policy
	// spelt and real are its path as written, and with no links.
	spelt, real string
	places      []place
	asks        bool
}

// judge returns an error for a call that must not run.
func (m *middleware) judge(ctx context.Context, u use, args json.RawMessage) (a access, err error) {
	if a.spelt, err = u.path(args); err != nil {
		return a, err
	}
	if a.policy, err = m.policy(ctx); err != nil {
		return a, err
	}
	// The spelling goes first, since an error from the disk would tell what is there.
	a.places = []place{a.place(a.spelt)}
	if err := a.check(u); err != nil {
		return a, err
	}
	if u.deletes {
		err = a.followDelete(ctx)
	} else if a.real, err = backend.Resolve(ctx, a.backend, a.spelt); err == nil {
		a.places = append(a.places, a.place(a.real))
	}
	if err != nil {
		return a, err
	}
	return a, a.check(u)
}

func (a *access) check(u use) error {
	for _, op := range u.operations {
		mode := a.mode(op, a.places...)
		if mode == Deny {
			return a.denial(op)
		}
		a.asks = a.asks || mode == Interrupt || (u.searches || u.deletes) && a.reaches(op, Interrupt, reachNear, a.places...)
	}
	return nil
}

// followDelete adds the place that a delete would remove, and refuses a directory in
// which a rule could protect something. It looks at no entry, so it reveals none.
func (a *access) followDelete(ctx context.Context) error {
	dir, err := backend.Resolve(ctx, a.backend, path.Dir(a.spelt))
	if err != nil {
		return err
	}
	a.real = path.Join(dir, path.Base(a.spelt))
	a.places = append(a.places, a.place(a.real))
	switch target, err := backend.Resolve(ctx, a.backend, a.real); {
	case leadsNowhere(err):
		return nil
	case err != nil:
		return err
	case target != a.real:
		// Only the link goes, but a rule may reach its target through it.
		a.places = append(a.places, a.place(target))
		return nil
	}
	if a.mode(Write, a.places...) == Deny || !a.reaches(Write, Deny, reachInside, a.places...) {
		return nil
	}
	if _, err := a.backend.List(ctx, a.real); errors.Is(err, backend.ErrNotDir) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%w: %s is a directory that could hold files you may not change, so nothing was deleted. Delete files one at a time", fs.ErrPermission, a.spelt)
}

// maxHints keeps a denial short in a small window.
const maxHints = 5

// denial names only what the model wrote, and where it may go instead.
func (a *access) denial(op Operation) error {
	var allowed []string
	for _, r := range a.rules {
		if r.binds(op, Allow) {
			allowed = slices.Concat(allowed, r.paths)
		}
	}
	advice := "Do not try it another way"
	if len(allowed) > 0 {
		advice += ". Try within " + strings.Join(allowed[:min(len(allowed), maxHints)], ", ")
	}
	return fmt.Errorf("%w: you may not %s %s. %s", fs.ErrPermission, op, a.spelt, advice)
}
