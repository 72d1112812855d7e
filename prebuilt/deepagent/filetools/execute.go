package filetools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	executeName       = "execute"
	maxTimeoutSeconds = 3600
)

type executeArgs struct {
	Command string `json:"command"`
	Timeout *int   `json:"timeout,omitempty" jsonschema:"Seconds, up to 3600"`
}

func executeTool(executor backend.Executor) *tool.Tool {
	return tool.New(executeName,
		"Run a command in a new shell, with no input. It starts in your working directory, so use relative paths. "+
			"To read, edit or search files, use the other tools.",
		func(ctx context.Context, args executeArgs) (string, error) { return execute(ctx, executor, args) },
		tool.AtMostOnce(),
		tool.Refine(func(s *jsonschema.Schema) {
			s.Properties["timeout"].Type, s.Properties["timeout"].Types = "integer", nil
		}),
		// A command may touch any file, so it keeps its place among the turn's calls.
		tool.Writes(func(executeArgs) string { return "/" }))
}

func execute(ctx context.Context, executor backend.Executor, args executeArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", errors.New("command is empty. Give a shell command, like ls -l")
	}
	var timeout time.Duration
	if args.Timeout != nil {
		if *args.Timeout < 1 || *args.Timeout > maxTimeoutSeconds {
			return "", fmt.Errorf("timeout must be from 1 to %d seconds. Leave it out to get the default", maxTimeoutSeconds)
		}
		timeout = time.Duration(*args.Timeout) * time.Second
	}
	result, err := executor.Execute(ctx, args.Command, timeout)
	if err != nil {
		return "", err
	}

	notes := []string{fmt.Sprintf("Exit code %d.", result.ExitCode)}
	if result.TimedOut {
		notes = append(notes, "The command timed out and was stopped. If it needs longer, raise timeout.")
	}
	if result.Truncated {
		notes = append(notes, "The output was truncated. To see it all, redirect it to a file.")
	}
	return withNotes([]string{cmp.Or(strings.TrimRight(result.Output, "\r\n"), "No output.")}, notes), nil
}

// shellNote tells a model which of its paths a command cannot use. It is empty
// if b has no routes.
func shellNote(b backend.Backend) string {
	routes := slices.Sorted(maps.Keys(backend.Routes(b)))
	if len(routes) == 0 {
		return ""
	}
	return "These directories exist only for the file tools, and commands run by execute cannot find them: " +
		strings.Join(routes, "/, ") + "/. To use such a file in a command, first copy it elsewhere with read_file and write_file."
}
