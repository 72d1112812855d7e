package trajectory

import (
	"fmt"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/observe"
)

// replayer follows the record of one input, with the runs that resumed it.
type replayer struct {
	*Trajectory
	tasks
	saver checkpoint.Saver
	// run is the index of the input's run, and last the latest run to work on it.
	run, resumes int
	last         Run

	mu    sync.Mutex
	input []Write
	lanes map[string]*lane
	// first is the earliest fault so far, and firstAt its place in the record.
	first   error
	firstAt int
}

// lane is the record of one agent. Its model calls come in a fixed order, and between
// two of them the other events may come in any.
type lane struct {
	path string
	// window holds the events since the last model call, and ahead starts with the next.
	window, ahead []*entry
	// at is the place in the record of the last model call, and turn counts the turns.
	at, turn int
	// last is that call.
	last *entry
}

type entry struct {
	Event
	at   int
	used bool
	// ran means that the replay of a call has reached a function.
	ran bool
	// failures are the earlier tries of a model call, latest first.
	failures []*entry
}

func newReplayer(t *Trajectory, from, to int, saver checkpoint.Saver) (*replayer, error) {
	r := &replayer{Trajectory: t, saver: saver, run: from, resumes: to - from - 1, last: t.Runs[to-1], input: t.Runs[from].Input, lanes: map[string]*lane{}}
	at := 0
	for _, run := range t.Runs[from:to] {
		for _, e := range run.Events {
			if (e.Kind == KindModel && e.Request == nil) || (e.Kind == KindTool && len(e.Calls) != 1) {
				return nil, fmt.Errorf("a %s event of the trajectory is incomplete: export it again", e.Kind)
			}
			at++
			l := r.lane(e.Agent)
			l.ahead = append(l.ahead, &entry{Event: e, at: at})
		}
	}
	for _, l := range r.lanes {
		l.foldRetries()
		l.open()
	}
	return r, nil
}

func (r *replayer) lane(path string) *lane {
	if r.lanes[path] == nil {
		r.lanes[path] = &lane{path: path}
	}
	return r.lanes[path]
}

func isModel(e *entry) bool { return e.Kind == KindModel }

// foldRetries puts each failed model call that was simply made again into its last try.
func (l *lane) foldRetries() {
	var later *entry
	for _, e := range slices.Backward(l.ahead) {
		switch {
		case !isModel(e):
		case e.Status != Finished && later != nil && *later.Request == *e.Request:
			if later.Status != Finished {
				// It stands where the first try did, so that all that the failures led to follows it.
				e.Event, e.failures, later.Event = later.Event, later.failures, e.Event
				e, later = later, e
			}
			e.used, later.failures = true, append(later.failures, e)
		default:
			later = e
		}
	}
	l.ahead = slices.DeleteFunc(l.ahead, func(e *entry) bool { return e.used })
}

// failure returns a folded failure of the request, or nil. A replay goes straight to the
// last try, unless that failed too, or it was the failures that led to an escalation.
func (l *lane) failure(request Request) *entry {
	call := l.last
	if len(l.ahead) > 0 && slices.ContainsFunc(l.window, awaitsEscalation) {
		call = l.ahead[0]
	} else if call == nil || call.Status == Finished {
		return nil
	}
	n := len(call.failures)
	if n == 0 || *call.Request != request {
		return nil
	}
	earliest := call.failures[n-1]
	call.failures = call.failures[:n-1]
	return earliest
}

func awaitsEscalation(e *entry) bool {
	return !e.used && e.Policy == "escalation" && e.Verdict != asked
}

// open moves the events before the next model call into the window.
func (l *lane) open() {
	n := slices.IndexFunc(l.ahead, isModel)
	if n < 0 {
		n = len(l.ahead)
	}
	l.window, l.ahead = l.ahead[:n], l.ahead[n:]
}

// take returns the window's first unused event of a kind that matches, or nil.
func (l *lane) take(kind Kind, matches func(*entry) bool) *entry {
	for _, e := range l.window {
		if !e.used && e.Kind == kind && matches(e) {
			e.used = true
			return e
		}
	}
	return nil
}

// waits reports whether a person was asked about a call, and has not decided.
func (l *lane) waits(callID string) (waits bool) {
	for _, e := range l.window {
		if e.Policy == "approval" && e.CallID == callID {
			waits = e.Verdict == asked
		}
	}
	return waits
}

// asked is the verdict of an approval that has paused. A replay that has the answer
// does not pause.
const asked = "asked"

// fault notes err, unless a fault is known that comes earlier in the record. Each task
// goes on until its own, so the first is the same in whatever order they run.
func (r *replayer) fault(at int, err error) {
	if r.first == nil || at < r.firstAt || (at == r.firstAt && err.Error() < r.first.Error()) {
		r.first, r.firstAt = err, at
	}
}

func (r *replayer) differ(l *lane, at int, change Change, format string, args ...any) {
	r.fault(at, &Difference{Change: change, Agent: l.path, Turn: max(l.turn, 1), Run: r.run, Detail: fmt.Sprintf(format, args...)})
}

// lacks notes that the replay needs content which the trajectory does not have.
func (r *replayer) lacks(at int, what string) {
	r.fault(at, fmt.Errorf("the replay needs %s, which no checkpoint holds: record the task with Config.Content", what))
}

// unforeseen notes work of which the record has nothing, unless it breaks off here.
func (r *replayer) unforeseen(l *lane, format string, args ...any) {
	complete := r.last.Ended == Finished || r.last.Ended == Stopped || r.last.Cause == byPerson
	if complete || len(l.ahead) > 0 {
		r.differ(l, l.at, Policy, format, args...)
	}
}

// caughtUp reports whether all that the window holds has happened again.
func (r *replayer) caughtUp(l *lane) bool {
	for _, e := range l.window {
		switch {
		case e.used:
			continue
		case e.Kind == KindDecision && binding(e.Policy, e.Verdict, e.CallID):
			r.differ(l, e.at, Policy, "%s no longer gives %q for the call of %s", e.Policy, e.Verdict, e.Name)
		case e.Kind == KindTool && e.answered():
			r.differ(l, e.at, Policy, "the call of %s is no longer made", e.Name)
		default:
			continue
		}
		return false
	}
	return true
}

// binding reports whether a decision is one that a replay must come to again.
func binding(policy, verdict, callID string) bool {
	return callID != "" && verdict != asked && !slices.Contains([]string{observe.Verification, "recovery", "repair"}, policy)
}

// checkFinished is for the main agent once its run is over.
func (r *replayer) checkFinished() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.lane(""); r.first == nil && r.caughtUp(l) && len(l.ahead) > 0 {
		r.differ(l, l.ahead[0].at, Policy, "the agent stops, but in the record it went on")
	}
}

// exhausted reports whether the main agent has made all its recorded model calls.
func (r *replayer) exhausted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.lane("").ahead) == 0
}
