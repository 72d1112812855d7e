package sandbox

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

const recordEnd = "//\n"

// The kinds of file in a mode, as every Unix numbers them.
const (
	kindMask    = 0xf000
	kindDir     = 0x4000
	kindRegular = 0x8000
	kindLink    = 0xa000
)

func (a *adapter) List(ctx context.Context, dir string) (entries []backend.Entry, err error) {
	err = at(ctx, "list", dir, func(dir string) error {
		var known bool
		if entries, known, err = a.searchOf(ctx).list(ctx, a, dir); known || err != nil {
			return err
		}
		out, err := a.call(ctx, listScript, dir)
		if err != nil {
			return err
		}
		if entries, err = a.entries(ctx, dir, out); err == nil {
			a.searchOf(ctx).expect(entries)
		}
		return err
	})
	return entries, err
}

// entries reads the records of files below dir, and sorts them by path.
func (a *adapter) entries(ctx context.Context, dir, records string) ([]backend.Entry, error) {
	var entries []backend.Entry
	for record := range strings.SplitSeq(records, recordEnd) {
		if record == "" {
			continue
		}
		entry, err := parse(record)
		if err != nil {
			return nil, err
		}
		entry.Path = path.Join(dir, entry.Path)
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b backend.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, a.describeLinks(ctx, entries)
}

func parse(record string) (backend.Entry, error) {
	var mode, size, modified int64
	fields := strings.SplitN(record, " ", 4)
	if _, err := fmt.Sscanf(record, "%x %d %d", &mode, &size, &modified); err != nil || len(fields) < 4 {
		return backend.Entry{}, fmt.Errorf("the sandbox's stat printed %.80q, not a mode, size, time and name", record)
	}
	entry := backend.Entry{Path: fields[3], Updated: time.Unix(modified, 0)}
	switch mode & kindMask {
	case kindDir:
		entry.IsDir = true
	case kindRegular:
		entry.Size = size
	case kindLink:
		entry = backend.Entry{Path: entry.Path, IsLink: true, IsSpecial: true} // until its target is known
	default:
		entry.IsSpecial = true
	}
	return entry, nil
}

// describeLinks fills in what the links among entries lead to.
func (a *adapter) describeLinks(ctx context.Context, entries []backend.Entry) error {
	var links []*backend.Entry
	for i := range entries {
		if entries[i].IsLink {
			links = append(links, &entries[i])
		}
	}
	for len(links) > 0 {
		var names []string
		for size := 0; len(names) < len(links) && size < maxArguments; {
			name := links[len(names)].Path
			names, size = append(names, name), size+argumentSize(name)
		}
		out, err := a.call(ctx, targetsScript, names...)
		if err != nil {
			return err
		}
		for i, name := range names {
			var record string
			record, out, _ = strings.Cut(out, recordEnd)
			if target, err := parse(record); err == nil {
				target.Path, target.IsLink = name, true
				*links[i] = target
			}
		}
		links = links[len(names):]
	}
	return nil
}
