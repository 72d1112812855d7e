package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
)

// maxFileMiB is about 260,000 tokens, which would be sent with every request.
const maxFileMiB = 1

// File is a memory file, less its comments.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Problem reports a file that was skipped, or a warning about one. During a run it
// is also sent to the custom stream.
type Problem struct {
	// Type is "memory_problem".
	Type   string `json:"type"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Skipped is false for a warning, after which the file is still in use.
	Skipped bool `json:"skipped"`
}

// String returns the problem as a line for a log.
func (p Problem) String() string {
	if p.Skipped {
		return "skipped " + p.Path + ": " + p.Reason
	}
	return p.Path + ": " + p.Reason
}

// Load reads memory files in order. It needs no running agent, unless the backend
// does. A file that is missing or says nothing is skipped, and is among the problems.
// One that exists but cannot be read is an error.
func Load(ctx context.Context, b backend.Backend, paths ...string) ([]File, []Problem, error) {
	paths, err := cleanPaths(paths)
	if err != nil {
		return nil, nil, err
	}
	files := []File{}
	var problems []Problem
	report := func(path, reason string, skipped bool) {
		problems = append(problems, Problem{Type: "memory_problem", Path: path, Reason: reason, Skipped: skipped})
	}
	for _, path := range paths {
		file, err := read(ctx, b, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			report(path, "it does not exist in the agent's file system", true)
			continue
		case errors.Is(err, backend.ErrIsDir):
			return nil, nil, fmt.Errorf("memory file %s %w: name a file in it, such as AGENTS.md", path, backend.ErrIsDir)
		case err != nil:
			return nil, nil, fmt.Errorf("memory file %s: %w", path, err)
		case slices.ContainsFunc(files, func(f File) bool { return f.Path == file.Path }):
			continue
		}
		if damage := handwritten.Damage(file.Text); damage != "" {
			report(file.Path, damage, false)
		}
		var unclosed bool
		if file.Text, unclosed = stripComments(file.Text); unclosed {
			report(file.Path, "a comment never ends, so the model sees it: close it with -->", false)
		}
		if file.Text == "" {
			report(file.Path, "it is empty, or holds only comments", true)
		} else {
			files = append(files, file)
		}
	}
	return files, problems, nil
}

func cleanPaths(paths []string) (clean []string, _ error) {
	for _, path := range paths {
		path, err := backend.Clean(path)
		if err != nil {
			return nil, fmt.Errorf("memory: %w", err)
		}
		if path == "/" {
			return nil, errors.New(`memory: a path is empty or the root: name a file, such as "/AGENTS.md"`)
		}
		clean = append(clean, path)
	}
	return clean, nil
}

// read finds agents.md for AGENTS.md, as the file systems of macOS and Windows do.
func read(ctx context.Context, b backend.Backend, name string) (File, error) {
	text, err := handwritten.Read(ctx, b, name, maxFileMiB)
	if errors.Is(err, fs.ErrNotExist) {
		siblings, _ := b.List(ctx, path.Dir(name)) // the first error is the one to tell
		if i := slices.IndexFunc(siblings, func(e backend.Entry) bool { return !e.IsDir && strings.EqualFold(e.Path, name) }); i >= 0 {
			name = siblings[i].Path
			text, err = handwritten.Read(ctx, b, name, maxFileMiB)
		}
	}
	return File{Path: name, Text: text}, err
}

// codeOrComment matches code too, since "<!--" starts no comment there.
var codeOrComment = regexp.MustCompile("(?ms)^[ \t]*```[^`\n]*$.*?(?:^[ \t]*```|\\z)|`[^`\n]+`|<!--.*?(?:-->|\\z)")

func stripComments(text string) (_ string, unclosed bool) {
	text = codeOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if !strings.HasPrefix(match, "<!--") {
			return match
		}
		if unclosed = !strings.HasSuffix(match, "-->"); unclosed {
			return match
		}
		return ""
	})
	return strings.TrimSpace(text), unclosed
}
