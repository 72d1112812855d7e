package main

import (
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// These differences stop one side where the other goes on. Each checks how the two
// part, and then drops the rest, so that all before it is still compared.

// stopAlike cuts the last step of the side that went on back to where the other stopped.
func stopAlike(further, stopped *view) {
	last := len(stopped.Steps) - 1
	a, b := &further.Steps[last], stopped.Steps[last]
	a.Messages, a.Failed, a.Pauses = a.Messages[:len(b.Messages)], b.Failed, b.Pauses
	requests := further.Requests[mainConversation]
	further.Requests[mainConversation] = requests[:min(len(requests), len(stopped.Requests[mainConversation]))]
}

// sequel returns the first message that only further has, if that side ended well.
func sequel(further, stopped *stepView) message {
	if len(further.Messages) <= len(stopped.Messages) || further.Failed || further.Pauses != nil {
		return message{}
	}
	return further.Messages[len(stopped.Messages)]
}

func refuseUnknownName(p pair) bool {
	var unknown []string
	for name := range p.Agent.InterruptOn {
		if !slices.Contains(p.Agent.Tools, name) && !slices.Contains(fileTools, name) {
			unknown = append(unknown, name)
		}
	}
	for _, t := range p.Profiles {
		if !strings.HasPrefix(p.Agent.Model, t.Key) {
			unknown = append(unknown, t.Key)
		}
	}
	if p.theirs.Refused || len(unknown) != 1 || !strings.Contains(p.trace.BuildError, unknown[0]) {
		return false
	}
	*p.theirs = view{Refused: true}
	return true
}

func reportToolError(p pair) bool {
	ours, theirs := p.lastSteps()
	next := sequel(ours, theirs)
	if !theirs.Failed || next.Name != "broken" || !next.failed() || !slices.Equal(next.Facts, []string{p.call(next.CallID).text("text")}) {
		return false
	}
	stopAlike(p.ours, p.theirs)
	return true
}

func acceptTwoDots(p pair) bool {
	ours, theirs := p.lastSteps()
	next := sequel(ours, theirs)
	call := p.call(next.CallID)
	if !theirs.Failed || !next.worked() || !strings.Contains(call.path(), "..") || p.mountOf(call.path()).place() != "disk" {
		return false
	}
	stopAlike(p.ours, p.theirs)
	return p.settle(p.key(call.path()), call.text("content"), "")
}

func acceptCorrection(p pair) bool {
	ours, theirs := p.lastSteps()
	n := len(p.theirs.Steps)
	if !theirs.Failed || n < 2 || !p.theirs.Steps[n-2].Failed || p.Steps[n-2].Decide == nil || !sequel(ours, theirs).worked() {
		return false
	}
	if len(ours.Ran) != len(theirs.Ran)+1 {
		return false
	}
	ours.Ran = theirs.Ran
	stopAlike(p.ours, p.theirs)
	return true
}

func refuseUnasked(p pair) bool {
	ours, theirs := p.lastSteps()
	n := len(p.theirs.Steps)
	if n < 2 || theirs.Pauses == nil || !sequel(ours, theirs).failed() || !strings.Contains(string(encode(p.Steps[n-1].Decide)), `"reject"`) {
		return false
	}
	if !slices.Equal(encode(theirs.Pauses), encode(p.theirs.Steps[n-2].Pauses)) {
		return false
	}
	stopAlike(p.ours, p.theirs)
	return true
}

func pauseProgram(p pair) bool {
	ours, theirs := p.lastSteps()
	if next := sequel(theirs, ours); next.Name != "eval" || !next.worked() || len(ours.Pauses) != 1 || ours.Ran != nil {
		return false
	}
	gated := ours.Pauses[0].Actions[0].Name
	if !slices.Contains(p.Agent.Eval, gated) || len(theirs.Ran) != 1 || !strings.HasPrefix(theirs.Ran[0], gated+":") {
		return false
	}
	theirs.Ran = nil
	stopAlike(p.theirs, p.ours)
	return true
}

// checkAnswer expects us to refuse the answer that Deep Agents took, and to take the next.
func checkAnswer(p pair) bool {
	ours, theirs := p.lastSteps()
	retry, last := sequel(ours, theirs), len(theirs.Messages)-1
	if theirs.Response == nil || len(retry.Calls) != 1 || !slices.Equal(encode(retry.Calls[0].Args), encode(ours.Response)) {
		return false
	}
	misfit := false
	for name, kind := range arguments(p.Agent.Response) {
		_, isText := parse[object](encode(theirs.Response))[name].(string)
		misfit = misfit || isText && kind != "string"
	}
	if !misfit || !ours.Messages[last].failed() || !theirs.Messages[last].worked() {
		return false
	}
	ours.Messages[last].Status, ours.Response = model.StatusSuccess, theirs.Response
	stopAlike(p.ours, p.theirs)
	return true
}
