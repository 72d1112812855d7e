package main

import (
	"encoding/json"
	"slices"
)

// observation is all that one call showed. Both interpreters report in this form,
// and leave the tidying to normalise.
type observation struct {
	Error  string  `json:"error,omitempty"`
	Result *result `json:"result,omitempty"`
	// Runs names each node and router that ran, with the digest of its input.
	Runs   []string `json:"runs,omitempty"`
	Events []event  `json:"events,omitempty"`
	// State and History are read after the call. History is oldest first.
	State   snapshot `json:"state"`
	History []saved  `json:"history,omitempty"`

	// conflicted means that Deepstep shows a task as failed that was not meant to.
	conflicted bool
	// failures counts the tasks that were meant to fail, and did.
	failures int
}

// The errors that a scenario can provoke.
const (
	failure   = "failure"
	conflict  = "conflict"
	recursion = "recursion"
	ambiguous = "ambiguous"
)

type result struct {
	Values    values   `json:"values"`
	Questions []string `json:"questions,omitempty"`
}

type event struct {
	Namespace []string `json:"ns,omitempty"`
	// Mode is "values", "updates", "custom", or "step" for a checkpoint.
	Mode string `json:"mode"`
	// Node is the writer of an update, or "__interrupt__".
	Node      string   `json:"node,omitempty"`
	Data      any      `json:"data,omitempty"`
	Questions []string `json:"questions,omitempty"`
	Cached    bool     `json:"cached,omitempty"`
}

const interrupt = "__interrupt__"

type snapshot struct {
	Step   int      `json:"step"`
	Values values   `json:"values,omitempty"`
	Next   []string `json:"next,omitempty"`
	Tasks  []task   `json:"tasks,omitempty"`
}

type task struct {
	Name      string   `json:"name"`
	Done      bool     `json:"done,omitempty"`
	Failed    bool     `json:"failed,omitempty"`
	Questions []string `json:"questions,omitempty"`
	// Answered is reported for LangGraph only, and is not compared.
	Answered bool `json:"answered,omitempty"`
	// Child is the state of the first subgraph that the task has run.
	Child *snapshot `json:"child,omitempty"`
}

func (s snapshot) questions() (all []string) {
	for _, t := range s.Tasks {
		all = append(all, t.Questions...)
	}
	slices.Sort(all)
	return all
}

// walk visits s and the states of the subgraphs below it.
func (s *snapshot) walk(visit func(*snapshot)) {
	visit(s)
	for _, t := range s.Tasks {
		if t.Child != nil {
			t.Child.walk(visit)
		}
	}
}

func (s snapshot) anyDone() bool {
	return slices.ContainsFunc(s.Tasks, func(t task) bool { return t.Done })
}

type saved struct {
	Step   int    `json:"step"`
	Source string `json:"source"`
	// Parent counts as call.At does.
	Parent int      `json:"parent,omitempty"`
	Values values   `json:"values,omitempty"`
	Next   []string `json:"next,omitempty"`
}

// clone copies through JSON, which also gives both engines' values the same types.
func clone[T any](value T) (twin T) {
	if err := json.Unmarshal(encode(value), &twin); err != nil {
		panic(err)
	}
	return twin
}
