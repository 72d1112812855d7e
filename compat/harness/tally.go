package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// tally counts what a comparison has covered.
type tally struct {
	scenarios, agreed, requests, results int
	// features and differences count the scenarios in which each occurred.
	features, differences map[string]int
}

var fileTools = []string{"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep"}

func newTally() *tally {
	t := &tally{features: map[string]int{}, differences: map[string]int{}}
	for _, d := range differences {
		t.differences[d.name] = 0
	}
	return t
}

func (t *tally) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d of %d scenarios agree, over %d model requests and %d tool results\n", t.agreed, t.scenarios, t.requests, t.results)
	list := func(title string, counts map[string]int) {
		fmt.Fprintf(&out, "\n%s:\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&out, "%7d  %s\n", counts[name], name)
		}
	}
	list("Scenarios by feature", t.features)
	list("Scenarios by deliberate difference", t.differences)
	return out.String()
}

// gaps names each feature and deliberate difference that never occurred.
func (t *tally) gaps() (err error) {
	for _, counts := range []map[string]int{t.features, t.differences} {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			if counts[name] == 0 {
				err = errors.Join(err, fmt.Errorf("no scenario shows %q", name))
			}
		}
	}
	return err
}

// countFeatures goes by what Deep Agents did, not by what the scenario declares. Every
// feature gets an entry, so that one which never occurs shows as zero.
func (t *tally) countFeatures(p pair) {
	worked, answered := map[string]bool{}, map[string]bool{}
	found := map[string]bool{"a refused build": p.theirs.Refused}
	note := func(name string, occurs bool) { found[name] = found[name] || occurs }
	for _, requests := range p.theirs.Requests {
		t.requests += len(requests)
		for _, r := range requests {
			note("skills in the prompt", slices.ContainsFunc(r.System, func(m string) bool { return strings.Contains(m, "/SKILL.md") }))
			note("memory in the prompt", slices.ContainsFunc(r.System, func(m string) bool { return strings.HasSuffix(m, "/AGENTS.md") }))
			note("a summary", slices.Contains(r.Messages[0].Facts, summaryMark))
			note("a profile", p.Profiles != nil)
			for _, m := range r.Messages {
				if m.Role == model.RoleTool {
					name := p.call(m.CallID).Name
					answered[m.CallID], worked[name] = true, worked[name] || m.Status == model.StatusSuccess
					note("a large result", slices.Contains(m.Facts, savedResult))
					note("a denied call", p.Agent.Permissions != nil && m.Status == model.StatusError)
					note("a skill's tool", worked[name] && slices.Contains(p.Agent.SkillTools, name))
					p.noteSubAgent(p.call(m.CallID), note)
				}
			}
		}
	}
	t.results += len(answered)
	for _, name := range append([]string{"execute", "task", "write_todos", "compact_conversation", "eval"}, fileTools...) {
		note("tool: "+name, worked[name])
	}
	for name := range backends {
		note("all file tools on: "+name, p.Backend == name && !slices.ContainsFunc(fileTools, func(tool string) bool { return !worked[tool] }))
	}
	for i, s := range p.theirs.Steps {
		note("structured output", s.Response != nil)
		for _, kind := range []string{"approve", "edit", "reject", "respond"} {
			note("decision: "+kind, !s.Failed && strings.Contains(string(encode(p.Steps[i].Decide)), `"type":"`+kind))
		}
	}
	for name, occurs := range found {
		if t.features[name] += 0; occurs {
			t.features[name]++
		}
	}
}

func (p pair) noteSubAgent(call callView, note func(string, bool)) {
	job, _ := call.Args["description"].(string)
	ran := call.Name == "task" && p.theirs.Requests[mark.FindString(job)] != nil
	var spec agentSpec
	for _, sub := range p.Agent.SubAgents {
		if sub.Name == call.Args["subagent_type"] {
			spec = sub
		}
	}
	note("sub-agent: general-purpose", ran && spec.Name == "")
	note("sub-agent: declared", ran && spec.Name != "" && spec.Mode != "fork" && !spec.Compiled)
	note("sub-agent: compiled", ran && spec.Compiled)
	note("sub-agent: fork", ran && spec.Mode == "fork")
}
