package filetools

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/dircache"
	"github.com/deepstep-go/deepstep/tool"
)

// errEnough ends a walk that has all the results it can show.
var errEnough = errors.New("enough results")

// walk visits, in path order, the regular files among and below entries that
// match p. A directory that cannot be listed is visited with its error.
func (f *files) walk(ctx context.Context, entries []backend.Entry, p pattern, visit func(backend.Entry, error) error) error {
	slices.SortFunc(entries, byShownPath)
	for _, entry := range entries {
		err := ctx.Err()
		if err != nil {
			return err
		}
		switch rest := p.step(path.Base(entry.Path), entry.IsLink); {
		case !entry.IsDir && !entry.IsSpecial:
			if rest.matched() {
				err = visit(entry, nil)
			}
		// Listing a bad link that the pattern names yields the reason to report.
		case (entry.IsDir || entry.IsLink) && rest.goesDeeper():
			err = f.descend(ctx, entry, rest, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *files) descend(ctx context.Context, dir backend.Entry, p pattern, visit func(backend.Entry, error) error) error {
	children, err := f.backend.List(ctx, dir.Path)
	switch {
	case endsSearch(ctx, err):
		return err
	case err != nil:
		return visit(dir, err)
	}
	return f.walk(ctx, children, p, visit)
}

// endsSearch reports whether err is about more than the path that gave it.
func endsSearch(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errEnough) || tool.IsFatal(err))
}

// within runs a search for at most limit, and notes in out if that cut it short.
func within(ctx context.Context, limit time.Duration, out *listing, search func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	timed, release := dircache.With(timed)
	defer release()
	switch err := search(timed); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil, errors.Is(err, errEnough):
		return nil
	case timed.Err() != nil:
		out.note("The search stopped after %v, so results are incomplete. Narrow the path.", limit)
		return nil
	default:
		return advise(err)
	}
}

// omissions counts the paths that a search left out for one reason.
type omissions struct {
	count int
	first string
}

func (o *omissions) add(example string) {
	if o.count++; o.count == 1 {
		o.first = example
	}
}

func (o *omissions) report(out *listing, reason string) {
	switch {
	case o.count == 1:
		out.note("%s: %s.", reason, clip(o.first, 120))
	case o.count > 1:
		out.note("%s: %s, and %d more.", reason, clip(o.first, 120), o.count-1)
	}
}

// shownPath ends a directory with a slash. Sorting by it at each level sorts a
// whole walk by path.
func shownPath(e backend.Entry) string {
	if e.IsDir {
		return e.Path + "/"
	}
	return e.Path
}

func byShownPath(a, b backend.Entry) int { return strings.Compare(shownPath(a), shownPath(b)) }
