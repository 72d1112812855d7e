// Package task defines the tool task. An agent and its forks must offer it byte for
// byte alike, or they could not share the provider's cache of the prompt.
package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/tool"
)

// The names of the tool, and of the middleware that offers it.
const (
	Name       = "task"
	Middleware = "SubAgentMiddleware"
)

// Args are the tool's arguments.
type Args struct {
	Description  string `json:"description" jsonschema:"The whole job. The sub-agent sees nothing else, so give the paths, facts and limits it needs, and ask for findings, evidence and open questions."`
	SubagentType string `json:"subagent_type" jsonschema:"The name of a sub-agent."`
}

// Entry is a sub-agent as a model sees it.
type Entry struct {
	Name, Description string
	Fork              bool
}

// Roster lists the sub-agents on offer.
type Roster []Entry

// Tool returns task, which calls run.
func (r Roster) Tool(run func(context.Context, Args) (string, error)) *tool.Tool {
	const purpose = "Hand a job to a sub-agent and get back only its answer, which saves your context. Calls in one turn run in parallel."
	return tool.New(Name, purpose+" Sub-agents:\n"+r.String(), run, tool.InState())
}

// String gives a line to each sub-agent.
func (r Roster) String() string {
	lines := make([]string, len(r))
	for i, e := range r {
		if lines[i] = fmt.Sprintf("- %s: %s", e.Name, e.Description); e.Fork {
			lines[i] += " (This one also sees the conversation so far.)"
		}
	}
	return strings.Join(lines, "\n")
}

// Names returns the sub-agents' names, in order.
func (r Roster) Names() []string {
	names := make([]string, len(r))
	for i, e := range r {
		names[i] = e.Name
	}
	return names
}

// Validate returns every reason why a model could not choose from r.
func (r Roster) Validate() error {
	var problems []error
	names := r.Names()
	for i, e := range r {
		switch {
		case e.Name == "":
			problems = append(problems, fmt.Errorf("sub-agent number %d has no name or no graph: give it a name, which for subagent.Of is its graph's Config.Name", i+1))
			continue
		case e.Name != strings.TrimSpace(e.Name):
			problems = append(problems, fmt.Errorf("the name of sub-agent %q is padded: trim it", e.Name))
		case slices.Contains(names[:i], e.Name):
			problems = append(problems, fmt.Errorf("two sub-agents are named %q: rename one", e.Name))
		}
		if strings.TrimSpace(e.Description) == "" {
			problems = append(problems, fmt.Errorf("sub-agent %q has no description: say what it is good for", e.Name))
		}
	}
	return errors.Join(problems...)
}
