package filetools

import (
	"context"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/tool"
)

type lsArgs struct {
	Path string `json:"path,omitempty" jsonschema:"Directory. Default /"`
}

func (f *files) lsTool() *tool.Tool {
	return tool.New("ls",
		"List one directory. Paths are absolute and / is the top. Directories end in /.",
		f.ls, tool.ReadOnly(), tool.Reads(func(a lsArgs) string { return touched(a.Path) }))
}

func (f *files) ls(ctx context.Context, args lsArgs) (string, error) {
	entries, err := f.backend.List(ctx, args.Path)
	if err != nil {
		return "", advise(err)
	}
	verdict := sight.From(ctx)
	entries = slices.DeleteFunc(entries, func(e backend.Entry) bool { return verdict(ctx, e) >= sight.Hidden })
	if len(entries) == 0 {
		return "The directory is empty.", nil
	}
	slices.SortFunc(entries, byShownPath)
	out := f.newListing()
	for i, entry := range entries {
		if !out.add(shownPath(entry)) {
			out.note("Output cut: %d of %d entries shown. Use glob to pick some.", i, len(entries))
			break
		}
	}
	return out.String(), nil
}
