package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// maxCompared is the largest file that a reviewer sees a change against.
const maxCompared = 1 << 20

var errNotComparable = errors.New("it is not text, or is larger than 1 MiB")

// changeOf works out what a call would do to a file. It returns the zero Change for a
// call whose arguments say it best.
func changeOf(action react.Action, read func(path string) (string, error)) progress.Change {
	var args map[string]json.RawMessage
	_ = json.Unmarshal(action.Args, &args) // then there is no path
	path, hasPath := textOf(args["file_path"])
	content, hasContent := textOf(args["content"])
	old, hasOld := textOf(args["old_string"])
	replacement, hasNew := textOf(args["new_string"])
	switch {
	case action.Name == "write_file" && hasPath && hasContent:
		current, err := read(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return progress.Change{Note: "this makes a new file"}
		case err != nil:
			return progress.Change{Note: "this replaces what is there, which cannot be shown: " + err.Error()}
		case current == content:
			return progress.Change{Note: "the file already holds this"}
		}
		return progress.Change{Note: "this replaces the file", Before: current, After: content, Covers: []string{"content"}}

	case action.Name == "edit_file" && hasPath && hasOld && hasNew:
		// The tool takes either line end for the other.
		toLF := strings.NewReplacer("\r\n", "\n").Replace
		change := progress.Change{Before: toLF(old), After: toLF(replacement), Covers: []string{"old_string", "new_string"}}
		current, _ := read(path) // an earlier call of this turn may yet make the file
		current = toLF(current)
		count := strings.Count(current, change.Before)
		if old != "" && (count == 1 || count > 1 && string(args["replace_all"]) == "true") && count*len(replacement) <= maxCompared {
			change.Before, change.After = current, strings.ReplaceAll(current, change.Before, change.After)
		} else {
			change.Note = "its place in the file cannot be shown, so this is the text alone"
		}
		return change
	}
	return progress.Change{}
}

// textOf reports false for any JSON but a string.
func textOf(value json.RawMessage) (text string, ok bool) {
	ok = len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil
	return text, ok
}

// readFile returns the text of a file, as the agent that asks sees it.
func (s *session) readFile(ctx context.Context, asking request, path string) (string, error) {
	file, err := s.openFile(ctx, asking, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxCompared+1))
	if len(data) > maxCompared || strings.ContainsRune(string(data), 0) {
		return "", errNotComparable
	}
	return string(data), err
}

func (s *session) openFile(ctx context.Context, asking request, path string) (io.ReadCloser, error) {
	path, err := backend.Clean(path)
	if err != nil {
		return nil, err
	}
	if s.settings.Dir != "" {
		if !backend.Routed(s.blueprint.Config.Backend, path) {
			return s.blueprint.Config.Backend.Open(ctx, path)
		}
		path = strings.TrimPrefix(path, setup.ThreadDir)
	}
	files, err := storedFiles(asking.files)
	if err != nil {
		return nil, err
	}
	if file, ok := files[path]; ok {
		return io.NopCloser(contentOf(file)), nil
	}
	return nil, fs.ErrNotExist
}
