package deepagent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// problems gathers what is wrong with a deep agent, so that one error names it all.
type problems []problem

type problem struct {
	// where is empty for the agent itself.
	where string
	cause error
}

func (p *problems) add(where string, err error) {
	if err != nil {
		*p = append(*p, problem{where, err})
	}
}

func (p *problems) addf(where, format string, args ...any) { p.add(where, fmt.Errorf(format, args...)) }

// valid returns m, or nil after adding the mistake that it was made with.
func (p *problems) valid(where string, m react.Middleware) react.Middleware {
	if err := invalid.Err(m); err != nil {
		p.add(where, err)
		return nil
	}
	return m
}

func (p problems) err() error {
	if len(p) == 0 {
		return nil
	}
	return buildError(p)
}

// lines splits a cause that lists several faults under a heading.
func (p problem) lines() (lines []string) {
	for line := range strings.SplitSeq(p.cause.Error(), "\n") {
		if !strings.HasSuffix(line, ":") {
			lines = append(lines, strings.TrimPrefix(line, "- "))
		}
	}
	return lines
}

type buildError []problem

// Error names a fault once, however many sub-agents inherit it.
func (e buildError) Error() string {
	var own, others []string
	for _, p := range e {
		if p.where == "" {
			own = append(own, p.lines()...)
		}
	}
	for _, p := range e {
		for _, line := range p.lines() {
			if !slices.Contains(own, line) {
				others = append(others, p.where+": "+line)
			}
		}
	}
	lines := slices.Concat(own, others)
	if len(lines) == 1 {
		return lines[0]
	}
	return "the deep agent is not valid:\n- " + strings.Join(lines, "\n- ")
}

func (e buildError) Unwrap() []error {
	causes := make([]error, len(e))
	for i, p := range e {
		causes[i] = p.cause
	}
	return causes
}
