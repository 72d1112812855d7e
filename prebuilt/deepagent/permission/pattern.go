package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/braces"
)

const (
	anyDepth = "**"
	// maxSegments lets one word hold a bit for each segment of a pattern.
	maxSegments = 60
)

// pattern is a glob without braces, split at its first wildcard.
type pattern struct{ prefix, rest []string }

// parse returns the patterns of a glob. With wide, a plain last name stands for what
// it holds too.
func parse(glob string, wide bool) ([]pattern, error) {
	switch {
	case strings.Contains(glob, `\`):
		return nil, errors.New("it has a backslash: separate names with /, and write a literal * as [*]")
	case strings.TrimSpace(glob) != glob:
		return nil, errors.New("it begins or ends with white space: remove that")
	case !doublestar.ValidatePattern(glob):
		return nil, errors.New("it is not a valid glob: close its brackets and braces")
	}
	forms, err := braces.Expand(glob)
	if err != nil {
		return nil, err
	}
	patterns := make([]pattern, len(forms))
	for i, form := range forms {
		if patterns[i], err = parseForm(form, wide); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

func parseForm(form string, wide bool) (pattern, error) {
	if !strings.HasPrefix(form, "/") {
		return pattern{}, errors.New(`it is relative: start it with "/", or with "/**/" for any depth`)
	}
	clean, err := backend.Clean(form)
	if err != nil {
		return pattern{}, err
	}
	segments := split(clean)
	switch {
	case slices.Contains(segments, "~"):
		return pattern{}, errors.New(`it has a "~": write it from the root of the agent's files`)
	case slices.ContainsFunc(segments, func(s string) bool { return s != anyDepth && strings.Contains(s, anyDepth) }):
		return pattern{}, errors.New(`"**" must stand alone between slashes, as in "/**/*.key"`)
	case slices.ContainsFunc(segments, func(s string) bool { return !doublestar.ValidatePattern(s) }):
		return pattern{}, errors.New("it has a slash in brackets: remove that")
	case len(segments) > maxSegments:
		return pattern{}, fmt.Errorf(`it has over %d segments: use "**"`, maxSegments)
	}
	namesDirectory := clean != "/" && strings.HasSuffix(form, "/")
	if namesDirectory || wide && (clean == "/" || !isWild(segments[len(segments)-1])) {
		segments = append(segments, anyDepth)
	}
	wild := slices.IndexFunc(segments, isWild)
	if wild < 0 {
		wild = len(segments)
	}
	return pattern{prefix: segments[:wild], rest: segments[wild:]}, nil
}

func isWild(segment string) bool { return strings.ContainsAny(segment, "*?[") }

func split(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
}

// root returns the path before the first wildcard.
func (p pattern) root() string { return "/" + strings.Join(p.prefix, "/") }

// reach is a set of facts about how a pattern bears on a path.
type reach uint8

const (
	// reachNear: the path is at, above or below the pattern's prefix.
	reachNear reach = 1 << iota
	// reachSelf: the pattern matches the path.
	reachSelf
	// reachInside: it could match something below the path.
	reachInside
	// reachAll: it matches everything below the path.
	reachAll
)

// reach follows a path through the pattern. With wide, a segment also matches a name
// that is spelt just like it, such as the directory "[id]".
func (p pattern) reach(names []string, wide bool) reach {
	shared := min(len(names), len(p.prefix))
	if !slices.Equal(names[:shared], p.prefix[:shared]) {
		return 0
	}
	if shared < len(p.prefix) {
		return reachNear | reachInside
	}
	live := p.skipping(1) // bit i is set if the next name may match rest[i]
	for _, name := range names[shared:] {
		var next uint64
		for i, segment := range p.rest {
			switch bit := uint64(1) << i; {
			case live&bit == 0:
			case segment == anyDepth:
				next |= bit
			case wide && segment == name, doublestar.MatchUnvalidated(segment, name):
				next |= bit << 1
			}
		}
		live = p.skipping(next)
	}

	found, end := reachNear, uint64(1)<<len(p.rest)
	if live&end != 0 {
		found |= reachSelf
	}
	if live&^end != 0 {
		found |= reachInside
	}
	if live&(end>>1) != 0 && p.rest[len(p.rest)-1] == anyDepth {
		found |= reachAll
	}
	return found
}

// skipping adds the segments that follow a live "**", which may match no name.
func (p pattern) skipping(live uint64) uint64 {
	for i, segment := range p.rest {
		if segment == anyDepth && live&(1<<i) != 0 {
			live |= 2 << i
		}
	}
	return live
}
