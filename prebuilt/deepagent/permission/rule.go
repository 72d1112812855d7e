package permission

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Operation is what a file tool does to a path.
type Operation string

const (
	// Read covers ls, read_file, glob and grep, and edit_file too, whose result
	// tells what a file holds.
	Read Operation = "read"
	// Write covers write_file, edit_file and delete.
	Write Operation = "write"
)

// Mode is what happens to a call that a rule matches.
type Mode string

const (
	// Allow lets the call run.
	Allow Mode = "allow"
	// Deny gives the model an error result.
	Deny Mode = "deny"
	// Interrupt has a person decide, as an entry in react.Config.InterruptOn does.
	Interrupt Mode = "interrupt"
)

var byStrictness = []Mode{Allow, Interrupt, Deny}

func stricter(a, b Mode) Mode {
	return byStrictness[max(slices.Index(byStrictness, a), slices.Index(byStrictness, b))]
}

// Rule gives a mode to some operations on some paths.
type Rule struct {
	Operations []Operation `json:"operations"`
	// Paths are absolute globs, with *, **, ?, [ab] and {a,b}. Wildcards match names
	// that begin with a dot. "/dir/" is short for "/dir/**".
	//
	// An Allow rule matches exactly that. The others also match in any letter case,
	// and below a path whose last name has no wildcard.
	Paths []string `json:"paths"`
	// Mode is Allow if it is empty.
	Mode Mode `json:"mode,omitempty"`
}

// rule is a Rule that has been checked.
type rule struct {
	operations []Operation
	mode       Mode
	paths      []string
	patterns   []pattern
}

func (r rule) binds(op Operation, mode Mode) bool {
	return r.mode == mode && slices.Contains(r.operations, op)
}

// Validate returns every mistake that shows in the rule alone, one to a line.
func (r Rule) Validate() error {
	_, problems := compile(r)
	return errors.Join(problems...)
}

func compile(given Rule) (r rule, problems []error) {
	r.mode = cmp.Or(Mode(strings.ToLower(string(given.Mode))), Allow)
	if !slices.Contains(byStrictness, r.mode) {
		problems = append(problems, fmt.Errorf("the mode is %q: use allow, deny or interrupt", given.Mode))
	}
	if len(given.Operations) == 0 {
		problems = append(problems, errors.New("it has no operations: list read, write or both"))
	}
	for _, written := range given.Operations {
		op := Operation(strings.ToLower(string(written)))
		if op != Read && op != Write {
			problems = append(problems, fmt.Errorf("%q is not an operation: use read or write", written))
		}
		r.operations = append(r.operations, op)
	}
	if len(given.Paths) == 0 {
		problems = append(problems, errors.New(`it has no paths: list some, or "/**" for all`))
	}
	r.paths = slices.Clone(given.Paths)
	for _, glob := range given.Paths {
		patterns, err := parse(glob, r.mode != Allow)
		if err != nil {
			problems = append(problems, fmt.Errorf("path %q: %w", glob, err))
		}
		r.patterns = append(r.patterns, patterns...)
	}
	return r, problems
}

// Denies reports whether rules deny an operation on a clean path as it is spelt. Links
// are not followed.
func Denies(rules []Rule, op Operation, path string) bool {
	var p policy
	for _, given := range rules {
		r, _ := compile(given) // Middleware reports the problems
		for _, spelt := range r.patterns {
			if r.mode != Allow {
				r.patterns = withFolded(r.patterns, spelt)
			}
		}
		p.rules = append(p.rules, r)
	}
	return p.mode(op, p.place(path)) == Deny
}
