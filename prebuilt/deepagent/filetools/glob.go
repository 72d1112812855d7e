package filetools

import (
	"context"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/tool"
)

const globTime = 10 * time.Second

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"Like *.go (at any depth) or src/**/*.{js,ts} (from path)"`
	Path    string `json:"path,omitempty" jsonschema:"Directory to search. Default /"`
}

func (f *files) globTool() *tool.Tool {
	return tool.New("glob",
		"Find files by name. Start here to narrow a search. Wildcards skip names that begin with a dot.",
		f.glob, tool.ReadOnly(), tool.Reads(func(a globArgs) string { return touched(a.Path) }))
}

func (f *files) glob(ctx context.Context, args globArgs) (string, error) {
	dir, err := backend.Clean(args.Path)
	if err != nil {
		return "", err
	}
	p, err := compile(args.Pattern, dir)
	if err != nil {
		return "", err
	}

	w, out := walker{f.backend, sight.From(ctx)}, f.newListing()
	var found []backend.Entry
	var unreadable omissions
	err = within(ctx, globTime, out, func(ctx context.Context) error {
		entries, err := f.backend.List(ctx, dir)
		if err != nil {
			return err
		}
		return w.walk(ctx, entries, p, func(entry backend.Entry, err error) error {
			if err != nil {
				unreadable.add(err.Error())
			} else {
				found = append(found, entry)
			}
			return nil
		})
	})
	if err != nil {
		return "", err
	}

	if ranker, ok := f.backend.(backend.Ranker); ok {
		slices.SortStableFunc(found, ranker.Rank)
	}
	if len(found) == 0 {
		out.add("No files match. glob finds files by name, not directories or text; try a wider pattern, ls, or grep for text in a file.")
	}
	for i, entry := range found {
		if !out.add(entry.Path) {
			out.note("Output cut: %d of %d files shown. Narrow the pattern or path.", i, len(found))
			break
		}
	}
	unreadable.report(out, "Could not search")
	return out.String(), nil
}
