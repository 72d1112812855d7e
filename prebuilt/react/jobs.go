package react

import (
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// toolJob is the input of a tools task: calls of the last reply, to run in order.
type toolJob struct {
	Calls []string `json:"calls"`
	// Approved holds the seals of those that a person has approved.
	Approved []string `json:"approved,omitempty"`
}

// jobs gives each call a task of its own, except that calls which clash share one,
// along with the calls between them, so that results stay in call order.
func (a *agent) jobs(calls []model.ToolCall, approved map[string]string) (jobs []toolJob) {
	accesses := a.accesses(calls)
	var job toolJob
	reach := 0 // the last call that must be in job
	for i, call := range calls {
		job.Calls = append(job.Calls, call.ID)
		if seal, ok := approved[call.ID]; ok {
			job.Approved = append(job.Approved, seal)
		}
		for later := i + 1; later < len(calls); later++ {
			if accesses[i].clashes(accesses[later]) {
				reach = max(reach, later)
			}
		}
		if reach <= i {
			jobs, job = append(jobs, job), toolJob{}
		}
	}
	return jobs
}

// access is what a call touches.
type access struct {
	resource string
	writes   bool
}

// accesses returns nil for a lone call, which has nothing to clash with.
func (a *agent) accesses(calls []model.ToolCall) []access {
	if len(calls) < 2 {
		return nil
	}
	accesses := make([]access, len(calls))
	for i, call := range calls {
		if t := a.tools[call.Name]; t != nil {
			accesses[i].resource, accesses[i].writes = t.Touches(call.Args)
		}
	}
	return accesses
}

func (a access) clashes(b access) bool {
	return a.resource != "" && b.resource != "" && (a.writes || b.writes) &&
		(contains(a.resource, b.resource) || contains(b.resource, a.resource))
}

func contains(outer, inner string) bool {
	rest, ok := strings.CutPrefix(inner, strings.TrimSuffix(outer, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
