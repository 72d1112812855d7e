package filetools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/braces"
)

const anyDepth = "**"

// pattern matches a path one name at a time, so that a walk can leave out the
// directories in which nothing could match.
type pattern struct {
	// segments holds every alternative in turn, each ending with "".
	segments []string
	// live indexes the segments that the next name may match.
	live []int
	// hidden lets wildcards match names that start with a dot.
	hidden bool
	// baseName marks a glob for the file's name alone, in whatever directory.
	baseName bool
}

func everyFile() pattern {
	return pattern{segments: []string{anyDepth, "*", ""}, live: []int{0, 1}, hidden: true}
}

// compile prepares a glob for a walk that starts at dir.
func compile(glob, dir string) (pattern, error) {
	rooted, err := backend.Clean("./" + glob)
	if err != nil || rooted == "/" || !doublestar.ValidatePattern(rooted) {
		return pattern{}, fmt.Errorf(`%q is not a valid glob. Write it like "*.go" or "src/**/*.{js,ts}", with brackets closed and no ".." or drive letter`, clip(glob, 100))
	}
	slash := strings.IndexAny(glob, `/\`)
	switch {
	case slash < 0:
		rooted = "/" + anyDepth + rooted
	case slash == 0 && strings.HasPrefix(rooted, dir+"/"):
		rooted = rooted[len(dir):] // The model repeated the directory.
	}

	alternatives, err := braces.Expand(rooted)
	if err != nil {
		return pattern{}, err
	}
	p := pattern{baseName: slash < 0}
	for _, alternative := range alternatives {
		start := len(p.segments)
		p.segments = append(p.segments, strings.FieldsFunc(alternative, func(c rune) bool { return c == '/' })...)
		if strings.HasSuffix(alternative, "/"+anyDepth) {
			p.segments = append(p.segments, "*")
		}
		p.segments = append(p.segments, "")
		p.reach(start)
	}
	return p, nil
}

func (p *pattern) reach(i int) {
	if slices.Contains(p.live, i) {
		return
	}
	p.live = append(p.live, i)
	if p.segments[i] == anyDepth {
		p.reach(i + 1)
	}
}

// step returns what remains to be matched after name. As in a shell, "**" does
// not pass through a link, so every walk ends.
func (p pattern) step(name string, isLink bool) pattern {
	next := pattern{segments: p.segments, hidden: p.hidden, baseName: p.baseName}
	for _, i := range p.live {
		switch segment := p.segments[i]; {
		case segment == "":
		case !p.hidden && strings.HasPrefix(name, ".") && segment[0] != '.' && (segment != anyDepth || !p.baseName):
		case segment == anyDepth:
			if !isLink {
				next.reach(i)
			}
		case doublestar.MatchUnvalidated(segment, name):
			next.reach(i + 1)
		}
	}
	return next
}

// matched reports whether the names so far make a whole match.
func (p pattern) matched() bool {
	return slices.ContainsFunc(p.live, func(i int) bool { return p.segments[i] == "" })
}

// goesDeeper reports whether further names could make a match.
func (p pattern) goesDeeper() bool {
	return slices.ContainsFunc(p.live, func(i int) bool { return p.segments[i] != "" })
}
