package filetools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/sight"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	grepTime = 15 * time.Second
	// maxGrepFile is the largest file searched when a directory is named.
	maxGrepFile = 10 << 20
	// maxExcerpt is the most bytes shown of a matching line.
	maxExcerpt = 2000

	modeFiles   = "files_with_matches"
	modeCount   = "count"
	modeContent = "content"
)

type grepArgs struct {
	Pattern    string `json:"pattern" jsonschema:"Literal text, not a regex"`
	Path       string `json:"path,omitempty" jsonschema:"Directory or file. Default /"`
	Glob       string `json:"glob,omitempty" jsonschema:"Only files that match, like *.go"`
	OutputMode string `json:"output_mode,omitempty" jsonschema:"Default files_with_matches. content gives numbered lines"`
	MaxCount   int    `json:"max_count,omitempty" jsonschema:"Most results. Default 1000"`
}

func (f *files) grepTool() *tool.Tool {
	return tool.New("grep",
		"Find exact, case-sensitive text in files, line by line. Use it before read_file to learn which lines to read.",
		f.grep, tool.ReadOnly(),
		tool.Refine(func(s *jsonschema.Schema) {
			s.Properties["output_mode"].Enum = []any{modeFiles, modeContent, modeCount}
			setDefault(s, "output_mode", modeFiles)
			setDefault(s, "max_count", 1000)
		}),
		tool.Reads(func(a grepArgs) string { return touched(a.Path) }))
}

func (a grepArgs) check() error {
	switch {
	case a.Pattern == "":
		return errors.New("pattern is empty. Give the text to find, or use glob to find files by name")
	case strings.Contains(a.Pattern, "\n"):
		return errors.New("pattern has a line break, but grep looks at one line at a time. Search for one of its lines")
	case len(a.Pattern) > maxNeedle:
		return fmt.Errorf("pattern is over %d bytes. Search for a part of it", maxNeedle)
	case a.MaxCount < 1:
		return errors.New("max_count must be at least 1. Leave it out to get up to 1000 results")
	}
	return nil
}

// search is one call of grep.
type search struct {
	*files
	grepArgs
	scanner scanner
	buffer  *bufio.Reader
	out     *listing

	candidates, results                int
	unreadable, large, binary, notUTF8 omissions
}

func (f *files) grep(ctx context.Context, args grepArgs) (string, error) {
	if err := args.check(); err != nil {
		return "", err
	}
	s := &search{
		files:    f,
		grepArgs: args,
		scanner:  scanner{needle: []byte(args.Pattern), checkUTF8: !isASCII(args.Pattern)},
		buffer:   newBuffer(),
		out:      f.newListing(),
	}
	if err := within(ctx, grepTime, s.out, s.run); err != nil {
		return "", err
	}
	if len(s.out.lines) == 0 {
		s.explainNoMatch()
	}
	s.unreadable.report(s.out, "Could not search")
	s.large.report(s.out, "Over 10 MB, so searched only if given as path")
	s.notUTF8.report(s.out, "Not UTF-8, so only an ASCII pattern can match")
	return s.out.String(), nil
}

func (s *search) run(ctx context.Context) error {
	root, err := backend.Clean(s.Path)
	if err != nil {
		return err
	}
	p := everyFile()
	if s.Glob != "" {
		if p, err = compile(s.Glob, root); err != nil {
			return err
		}
	}
	w := walker{s.backend, sight.From(ctx)}
	entries, err := s.backend.List(ctx, root)
	if errors.Is(err, backend.ErrNotDir) {
		return s.file(ctx, root)
	}
	if err != nil {
		return err
	}
	return w.walk(ctx, entries, p, func(entry backend.Entry, err error) error {
		switch {
		case err != nil:
		case entry.Size > maxGrepFile:
			s.large.add(entry.Path)
		default:
			err = s.file(ctx, entry.Path)
		}
		if err == nil || endsSearch(ctx, err) {
			return err
		}
		s.unreadable.add(err.Error())
		return nil
	})
}

// file searches one file. It returns errEnough if a result had to be left out.
func (s *search) file(ctx context.Context, path string) error {
	s.candidates++
	hits, room := 0, true
	err := s.withText(ctx, path, s.buffer, func(text *bufio.Reader) error {
		return s.scanner.scan(text, func(h hit) bool {
			if hits++; s.OutputMode != modeContent {
				return s.OutputMode == modeCount
			}
			row := fmt.Sprintf("  %d: %s", h.line, h.excerpt(min(maxExcerpt, s.maxOutput/5)))
			if hits == 1 {
				row = path + ":\n" + row
			}
			room = s.show(row)
			return room
		})
	})
	switch {
	case errors.Is(err, errBinary):
		s.binary.add(path)
	case err != nil:
		return err
	case hits == 0 && s.scanner.notUTF8:
		s.notUTF8.add(path)
	case hits > 0 && s.OutputMode == modeFiles:
		room = s.show(path)
	case hits > 0 && s.OutputMode == modeCount:
		room = s.show(fmt.Sprintf("%s: %d", path, hits))
	}
	if !room {
		return errEnough
	}
	return nil
}

// show adds a result, or else a note on why it and the rest are missing.
func (s *search) show(result string) bool {
	switch {
	case s.results == s.MaxCount:
		s.out.note("Stopped at max_count=%d; there are more. Narrow the pattern, path or glob.", s.MaxCount)
	case !s.out.add(result):
		s.out.note("Output cut after %s; there are more. Narrow the pattern, path or glob.", plural(s.results, "result"))
	default:
		s.results++
		return true
	}
	return false
}

var regexSyntax = regexp.MustCompile(`\||\.[*+?]|\\[\w.()]|^\^|\$$|\[.+\]|\(\?`)

func (s *search) explainNoMatch() {
	s.out.add("No matches.")
	if regexSyntax.MatchString(s.Pattern) {
		s.out.note("pattern is literal text, not a regex. Search for one plain piece at a time.")
	}
	if s.Glob != "" && s.candidates+s.large.count == 0 {
		s.out.note("No file matches the glob.")
	}
	s.binary.report(s.out, "Binary, or UTF-16 without a byte order mark, so not searched")
}
