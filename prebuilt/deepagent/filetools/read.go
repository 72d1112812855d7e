package filetools

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

type readArgs struct {
	FilePath string `json:"file_path" jsonschema:"Absolute path"`
	// Offset is not an integer so that it can point into a line: see position.
	Offset float64 `json:"offset,omitempty" jsonschema:"Lines to skip. Default 0"`
	Limit  int     `json:"limit,omitempty" jsonschema:"Most lines to return. Default 100"`
}

func (f *files) readTool() *tool.Tool {
	return tool.New("read_file",
		"Read text as numbered lines, or an image, audio, video or PDF whole. Narrow with glob, then grep, then read only the lines you need. If more remains, the result gives the next offset.",
		f.read, tool.ReadOnly(),
		tool.Refine(func(s *jsonschema.Schema) { setDefault(s, "limit", 100) }),
		tool.Reads(func(a readArgs) string { return touched(a.FilePath) }))
}

func (f *files) read(ctx context.Context, args readArgs) (model.Content, error) {
	if media, err := f.readMedia(ctx, args.FilePath); media != nil || err != nil {
		return media, err
	}
	text, err := f.readText(ctx, args)
	return model.Text(text), err
}

func (f *files) readText(ctx context.Context, args readArgs) (string, error) {
	from := positionOf(max(args.Offset, 0))
	var p *page
	err := f.withText(ctx, args.FilePath, newBuffer(), func(text *bufio.Reader) (err error) {
		p, err = readPage(text, from, args.Limit, f.maxOutput-noteRoom)
		return err
	})
	switch {
	case errors.Is(err, errBinary):
		return "", fmt.Errorf("read %s: %w", touched(args.FilePath), err)
	case err != nil:
		return "", advise(err)
	case p.blank:
		return "The file is empty, or holds only white space.", nil
	case args.Limit <= 0:
		return fmt.Sprintf("No lines were read, because limit is %d. The file has %s.", args.Limit, plural(p.total, "line")), nil
	case from.line >= p.total:
		return "", fmt.Errorf("offset is past the end: the file has %s, so use an offset from 0 to %d", plural(p.total, "line"), p.total-1)
	}

	var notes []string
	if args.Offset < 0 {
		notes = append(notes, "offset was negative, so reading began at 0.")
	}
	if p.invalid {
		notes = append(notes, "The file is not UTF-8; \ufffd stands for an unreadable byte.")
	}
	switch {
	case p.next.column > 0:
		notes = append(notes, fmt.Sprintf("Part of line %d of %d. Continue with offset=%s", from.line+1, p.total, p.next))
	case p.next.line < p.total:
		notes = append(notes, fmt.Sprintf("Lines %d-%d of %d. Continue with offset=%s", from.line+1, p.next.line, p.total, p.next))
	}
	return withNotes(p.lines(), notes), nil
}
