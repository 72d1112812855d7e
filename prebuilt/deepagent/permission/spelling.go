package permission

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// place is a clean path, split for matching.
type place struct {
	// exact holds the spellings that an Allow rule may match.
	exact [][]string
	// loose holds those that any other rule may match.
	loose [][]string
}

// conflictMark is what a name gains when it holds one side of a backend.Conflict.
var conflictMark = regexp.MustCompile(`\.conflict-\d+`)

// placeOf spells a path. What restricts a file restricts any name that looks like its
// conflict copy, but what allows it reaches only a real one, so that a model cannot
// make up such names.
func placeOf(path string, isCopy func(string) bool) place {
	names := split(path)
	p := place{exact: [][]string{names}, loose: [][]string{names}}
	if strings.Contains(path, ".conflict-") {
		original := split(conflictMark.ReplaceAllString(path, ""))
		if p.loose = append(p.loose, original); isCopy(path) {
			p.exact = append(p.exact, original)
		}
	}
	for _, names := range p.loose {
		if folded := fold(names); !slices.Equal(folded, names) {
			p.loose = append(p.loose, folded)
		}
	}
	return p
}

// fold gives one spelling to the names that a disk may take for the same: those that
// differ in letter case, or in how an accent is encoded. It is done on every disk, so
// that a rule means the same wherever it runs.
func fold(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		if utf8.RuneCountInString(name) == len(name) {
			folded[i] = strings.ToLower(name)
		} else {
			folded[i] = norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
		}
	}
	return folded
}

// withFolded appends p, and its folded form if that differs.
func withFolded(patterns []pattern, p pattern) []pattern {
	patterns = append(patterns, p)
	if folded := (pattern{fold(p.prefix), fold(p.rest)}); !slices.Equal(folded.prefix, p.prefix) || !slices.Equal(folded.rest, p.rest) {
		patterns = append(patterns, folded)
	}
	return patterns
}

// reach tells how the rule bears on any spelling of a place.
func (r rule) reach(at place) (found reach) {
	wide, spellings := r.mode != Allow, at.exact
	if wide {
		spellings = at.loose
	}
	for _, p := range r.patterns {
		for _, names := range spellings {
			found |= p.reach(names, wide)
		}
	}
	return found
}
