package main

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// showEditedCall puts the reviewer's call in the reply, and takes the note off its result.
func showEditedCall(p pair) bool {
	var edits []string
	for _, s := range p.Steps {
		for _, d := range slices.Concat(slices.Collect(maps.Values(s.Decide))...) {
			if d.Type == react.DecisionEdit {
				edits = append(edits, d.EditedAction.Name+string(encode(parse[any](d.EditedAction.Args))))
			}
		}
	}
	// Each call that Deep Agents notes as edited must show as edited on our side.
	shown := map[string]bool{}
	p.eachMessage(func(ours, theirs *message) bool {
		for i, call := range ours.Calls[:min(len(ours.Calls), len(theirs.Calls))] {
			if call.ID == theirs.Calls[i].ID && slices.Contains(edits, call.Name+string(encode(call.Args))) {
				theirs.Calls[i], shown[call.ID] = call, true
			}
		}
		return false
	})
	return p.eachMessage(func(_, theirs *message) bool {
		noted := shown[theirs.CallID] && slices.Index(theirs.Facts, edited) == 0
		if noted {
			theirs.Facts = theirs.Facts[1:]
		}
		return noted
	})
}

func failIdleCall(r result) bool {
	if !r.onlyWeFail() {
		return false
	}
	switch r.Name {
	case "task":
		return r.pair.theirs.Requests[mark.FindString(r.text("description"))] == nil
	case "execute":
		return r.text("command") == ""
	case "eval":
		return slices.Contains(r.theirs.Facts, threw)
	case "compact_conversation":
		// Deep Agents makes no summary either.
		return slices.ContainsFunc(r.pair.theirs.Requests[mainConversation], func(req requestView) bool {
			return req.Messages[len(req.Messages)-1].CallID == r.ID && !slices.Contains(req.Messages[0].Facts, summaryMark)
		})
	}
	// What is left is one of several structured answers.
	isAnswer := func(c callView) bool { return c.Name == parse[object](r.Agent.Response)["title"] }
	turn := r.turnOf(r.ID)
	return isAnswer(r.callView) && len(turn) > 1 && !slices.ContainsFunc(turn, func(c callView) bool { return !isAnswer(c) })
}

func nameMessages(p pair) bool {
	return p.eachMessage(func(ours, theirs *message) bool {
		pinned := ours.Name == "pinned_skill" && len(ours.Facts) > 0 && strings.HasSuffix(ours.Facts[0], "/SKILL.md")
		refusedPlan := ours.Name == "write_todos" && ours.failed()
		if theirs.Name != "" || !pinned && !refusedPlan {
			return false
		}
		theirs.Name = ours.Name
		return true
	})
}

// jobCalls returns the sub-agents' calls of a tool that reach the state, in order of job.
func (p pair) jobCalls(tool string) (calls []callView) {
	for _, job := range slices.Sorted(maps.Keys(p.Replies)) {
		for _, r := range p.Replies[job] {
			for _, c := range r.Calls {
				if call := p.call(c.ID); job != mainConversation && c.Name == tool && p.mountOf(call.path()).Kind == "state" {
					calls = append(calls, call)
				}
			}
		}
	}
	return calls
}

// returnOnlyChanges expects Deep Agents to have put a file back as it first was.
func returnOnlyChanges(p pair) (changed bool) {
	for _, call := range slices.Concat(p.jobCalls("write_file"), p.jobCalls("delete")) {
		if first := p.firstVersion(call.path()); first != "" {
			changed = p.settle(p.key(call.path()), call.text("content"), first) || changed
		}
	}
	return changed
}

func keepBothVersions(p pair) bool {
	writes := p.jobCalls("write_file")
	if len(writes) != 2 || writes[0].path() != writes[1].path() {
		return false
	}
	key, first, second := p.key(writes[0].path()), writes[0].text("content"), writes[1].text("content")
	copied := strings.TrimSuffix(key, path.Ext(key)) + ".conflict-1" + path.Ext(key)
	return p.settle(key, first, second) && p.settle(copied, second, "") &&
		p.eachRequest(func(_ string, ours, theirs *requestView) bool {
			told := len(ours.Messages) == len(theirs.Messages)+1 && ours.Messages[len(theirs.Messages)].Role == model.RoleUser
			if told {
				ours.Messages = ours.Messages[:len(theirs.Messages)]
			}
			return told
		})
}

// joinBasePrompt expects a sub-agent of Deep Agents to have lost its own prompt to the
// base, or the base to the profile's prompt for general-purpose.
func joinBasePrompt(p pair) bool {
	return p.eachRequest(func(conversation string, ours, theirs *requestView) bool {
		if conversation == mainConversation || len(ours.System) < 2 || !strings.HasPrefix(ours.System[1], "BASE-") {
			return false
		}
		for lost := range 2 {
			if slices.Equal(slices.Delete(slices.Clone(ours.System), lost, lost+1), theirs.System) {
				theirs.System = ours.System
				return true
			}
		}
		return false
	})
}

func loadMarkedSkill(p pair) bool {
	return p.eachRequest(func(_ string, ours, theirs *requestView) bool {
		i := slices.IndexFunc(ours.System, func(m string) bool {
			file, _, isSkill := strings.Cut(m, " ")
			return isSkill && strings.HasPrefix(p.firstVersion(file), "\ufeff") && !slices.Contains(theirs.System, m)
		})
		if i >= 0 {
			ours.System = slices.Delete(ours.System, i, i+1)
		}
		return i >= 0
	})
}

// reloadEachRun expects the first run's edits in our prompt, from the second run on.
func reloadEachRun(p pair) bool {
	return p.eachRequest(func(_ string, _, theirs *requestView) (changed bool) {
		if len(p.theirs.Steps) < 2 || len(theirs.Messages) <= len(p.theirs.Steps[0].Messages) {
			return false
		}
		for _, m := range p.theirs.Steps[0].Messages {
			call := p.call(m.CallID)
			for i, old := range theirs.System {
				theirs.System[i] = call.applied(old)
				changed = changed || theirs.System[i] != old
			}
		}
		return changed
	})
}

// offloadSooner expects a preview of a result that takes over a sixth of the window.
func offloadSooner(p pair) bool {
	var moved string
	eachResult(func(r result) bool {
		text := r.text("text")
		if !r.bothWork() || len(text)/4 <= r.Window/6 || !slices.Equal(r.theirs.Facts, []string{short(text)}) || slices.Index(r.ours.Facts, savedResult) != 0 {
			return false
		}
		moved = text
		return true
	})(p)
	return p.settle(p.key(savedResult), moved, "")
}

// quoteRequest adds the user's words to each summary of Deep Agents.
func quoteRequest(p pair) bool {
	return p.eachRequest(func(_ string, _, theirs *requestView) bool {
		summary := &theirs.Messages[0]
		i := slices.Index(summary.Facts, summaryMark)
		if i >= 0 {
			summary.Facts = slices.Insert(summary.Facts, i, mark.FindString(p.Steps[0].Say))
		}
		return i >= 0
	})
}

// keepSmallResult expects Deep Agents to have moved a result that its preview holds whole.
func keepSmallResult(p pair) bool {
	if !slices.ContainsFunc(p.Replies[mainConversation], func(r reply) bool { return r.Overflow }) {
		return false
	}
	var moved string
	eachResult(func(r result) bool {
		text := r.text("text")
		if !r.bothWork() || !slices.Equal(r.ours.Facts, []string{text}) || !slices.Equal(r.theirs.Facts, []string{savedResult, text, "1: " + text}) {
			return false
		}
		moved = text
		return true
	})(p)
	return p.settle(p.key(savedResult), "", moved)
}

// compactAtNextRequest expects one more turn in our history, and so one fewer in requests.
func compactAtNextRequest(p pair) bool {
	var turn message
	p.eachRequest(func(_ string, ours, theirs *requestView) bool {
		m := theirs.Messages
		if len(m) == len(ours.Messages)+2 && len(m) > 4 && slices.Contains(m[0].Facts, summaryMark) && m[4].Name == "compact_conversation" {
			turn, theirs.Messages = m[2], slices.Concat(m[:1], m[3:])
		}
		return false
	})
	_, theirs := p.lastSteps()
	history := theirs.Files[p.key(savedHistory)]
	return turn.Facts != nil && p.settle(p.key(savedHistory), history+" "+turn.Facts[0], history)
}
