package trajectory

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/state"
)

// Note leaves out a user's own events, since nothing says which of their fields are content.
func (r recorder) Note(ctx context.Context, event any) {
	p := placeOf(ctx)
	if opened, ok := event.(observe.Opened); ok {
		r.open(p, opened)
	}
	if !p.recording() {
		return
	}
	switch e := event.(type) {
	case observe.Closing:
		r.close(ctx, p, e)
	case observe.Stopped:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopped = &e
	case *observe.Question:
		question := Event{Kind: KindQuestion, Result: Result{Status: Paused, Hash: hashQuestion(e.Payload)}}
		if e.Answer != nil {
			if question.Status = Finished; r.Content || isWordless(e.Answer) {
				question.Value = e.Answer
			}
		}
		p.add(question, e.ID)
	case observe.Drawn:
		value, _ := json.Marshal(e.Value) // it is plain data
		p.add(Event{Kind: KindValue, Name: e.Name, CallID: p.callID(), Value: value}, e.Name)
	default:
		for _, d := range decisionsIn(p, event) {
			decision := Event{Kind: KindDecision, Name: d.Tool, CallID: d.CallID, Policy: d.Policy, Verdict: d.Verdict, Detail: r.detail(d.Cause)}
			if d.Policy == observe.Verification {
				decision.Kind, decision.Policy = KindVerification, ""
			}
			p.add(decision, d.Policy, d.Verdict)
		}
	}
}

func (r recorder) open(p place, e observe.Opened) {
	// Even inside another run, one on a thread of its own is recorded there.
	p.path, p.diary = "", &diary{keep: e.Keep, started: time.Now()}
	run := Run{Started: p.diary.started.UTC(), Resumed: p.resumed}
	for _, w := range e.Input {
		if def := channel.Write(w).Def(); def != nil && def.Lifetime != channel.Untracked {
			run.Input = append(run.Input, r.write(w))
		}
	}
	p.diary.write(line{Start: &start{Run: run, Thread: p.thread, Content: r.Content}})
}

func (r recorder) write(w state.Write) Write {
	described := Write{Channel: w.Channel(), Overwrite: channel.Write(w).Overwrites()}
	messages, _ := w.Value().([]model.Message)
	// A removal has an id too, but is never stored.
	if slices.ContainsFunc(messages, func(m model.Message) bool { return chatRoles[m.Role] == "" }) {
		messages = nil
	}
	for _, message := range messages {
		described.Messages = append(described.Messages, cmp.Or(message.ID, hashMessages("", message)))
	}
	if r.Content {
		described.Value, _ = json.Marshal(w.Value()) // a replay says so if it is absent
	}
	return described
}

func (r recorder) close(ctx context.Context, p place, e observe.Closing) {
	if e.Status == string(checkpoint.Interrupted) {
		e.Err = graph.ErrPaused
	}
	end := Run{Seconds: secondsSince(p.diary.started), Error: r.detail(e.Err)}
	end.Ended, end.Cause = p.ending(ctx, e.Err)
	p.diary.write(line{End: &end})
}

const (
	// answering is the middleware that ends a run because it has its answer.
	answering = "StructuredOutputMiddleware"
	byPerson  = "person_refused"
)

func (p place) ending(ctx context.Context, err error) (_ Status, cause string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err != nil || p.stopped == nil || p.stopped.By == answering:
		return statusOf(ctx, err), classOf(err)
	case p.stopped.By == "":
		return Refused, byPerson
	}
	return Stopped, p.stopped.By
}

// isWordless reports whether an answer only approves and rejects.
func isWordless(answer []byte) bool {
	var decided react.ApprovalAnswer
	return json.Unmarshal(answer, &decided) == nil && len(decided.Decisions) > 0 &&
		!slices.ContainsFunc(decided.Decisions, func(d react.Decision) bool { return d != react.Approve() && d != react.Reject("") }) &&
		hashJSON(decided) == hashJSON(json.RawMessage(answer))
}

// decisionsIn returns the decisions that an event tells of.
func decisionsIn(p place, event any) (decisions []observe.Decision) {
	one := func(policy, verdict string) []observe.Decision {
		return []observe.Decision{{Policy: policy, Verdict: verdict}}
	}
	switch e := event.(type) {
	case observe.Decision:
		// A gated call is also judged ahead of its turn, which would count it twice.
		if e.Policy != "permission" || p.call != nil {
			return []observe.Decision{e}
		}
	case repair.Recovered:
		for _, call := range e.Calls {
			decisions = append(decisions, observe.Decision{Policy: "repair", Verdict: "recovered", Tool: call.Name, CallID: call.ID})
		}
	case repair.Adjusted:
		return []observe.Decision{{Policy: "repair", Verdict: "adjusted", Tool: e.Call.Name, CallID: e.Call.ID}}
	case repair.Retried:
		return one("repair", "retried")
	case repair.Warned:
		return one("repair", "warned")
	case summarize.Compaction:
		return one("compaction", e.Step)
	case rubric.Ended:
		return one("rubric", string(e.Result))
	case offload.Event:
		if e.Error != "" {
			return one("offload", "failed")
		}
		return one("offload", "saved")
	}
	return decisions
}
