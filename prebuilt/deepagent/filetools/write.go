package filetools

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/tool"
)

type writeArgs struct {
	FilePath string `json:"file_path" jsonschema:"Absolute path"`
	Content  string `json:"content" jsonschema:"The whole text of the file"`
}

func (f *files) writeTool() *tool.Tool {
	return tool.New("write_file",
		"Create a file, or replace all of it. Makes parent directories. To change part of a file, use edit_file.",
		f.write, f.changes(tool.Idempotent()), tool.Writes(func(a writeArgs) string { return touched(a.FilePath) }))
}

func (f *files) write(ctx context.Context, args writeArgs) (string, error) {
	path, err := backend.Clean(args.FilePath)
	if err != nil {
		return "", err
	}
	if strings.TrimRight(args.FilePath, `/\`) != args.FilePath {
		return "", fmt.Errorf("%w: file_path ends in a slash. Name a file; its directories are made for you", backend.ErrInvalidPath)
	}
	if err := f.backend.Write(ctx, path, []byte(args.Content)); err != nil {
		return "", advise(err)
	}
	return fmt.Sprintf("Wrote %s to %s.", plural(len(args.Content), "byte"), path), nil
}

type deleteArgs struct {
	FilePath string `json:"file_path" jsonschema:"Absolute path"`
}

func (f *files) deleteTool(deleter backend.Deleter) *tool.Tool {
	return tool.New("delete",
		"Delete a file, or a directory and everything in it. Cannot be undone.",
		func(ctx context.Context, args deleteArgs) (string, error) {
			if err := deleter.Delete(ctx, args.FilePath); err != nil {
				return "", advise(err)
			}
			return fmt.Sprintf("Deleted %s.", touched(args.FilePath)), nil
		},
		f.changes(tool.AtMostOnce()), tool.RefuseExtra(), tool.Writes(func(a deleteArgs) string { return touched(a.FilePath) }))
}
