package filetools

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/dircache"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/tool"
)

// errEnough ends a walk that has all the results it can show.
var errEnough = errors.New("enough results")

// walker goes through what a call may see of a backend.
type walker struct {
	backend backend.Backend
	filter  sight.Filter
}

// walk visits, in path order, the regular files among and below entries that
// match p. A directory that cannot be listed is visited with its error.
func (w walker) walk(ctx context.Context, entries []backend.Entry, p pattern, visit func(backend.Entry, error) error) error {
	slices.SortFunc(entries, byShownPath)
	for _, entry := range entries {
		err := ctx.Err()
		if err != nil {
			return err
		}
		rest := p.step(path.Base(entry.Path), entry.IsLink)
		isFile := !entry.IsDir && !entry.IsSpecial
		// Listing a bad link that the pattern names yields the reason to report.
		enters := !isFile && (entry.IsDir || entry.IsLink) && rest.goesDeeper()
		if wanted := enters || isFile && rest.matched(); !wanted {
			continue
		}
		switch verdict := w.filter(ctx, entry); {
		case verdict == sight.Withheld:
			err = visit(entry, fmt.Errorf("%s needs approval, so name it in a call of its own", entry.Path))
		case enters && verdict != sight.Sealed:
			err = w.descend(ctx, entry, verdict, rest, visit)
		case verdict == sight.Shown:
			err = visit(entry, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w walker) descend(ctx context.Context, dir backend.Entry, verdict sight.Verdict, p pattern, visit func(backend.Entry, error) error) error {
	children, err := w.backend.List(ctx, dir.Path)
	switch {
	case endsSearch(ctx, err):
		return err
	case err != nil && verdict == sight.Hidden:
		return nil
	case err != nil:
		return visit(dir, err)
	}
	return w.walk(ctx, children, p, visit)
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
		return adviseSearch(err)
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
