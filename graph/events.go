package graph

import (
	"errors"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// event is an Event that has yet to be addressed.
type event struct {
	mode modeSet
	data any
	// message is the id of a whole message, or of the one that data is a piece of.
	message string
	whole   bool
}

func (r *run) emit(t *task, mode modeSet, data any) {
	if r.modes&mode != 0 {
		r.send(t, []event{{mode: mode, data: data}})
	}
}

// send delivers events about a task, or about the run if t is nil.
func (r *run) send(t *task, events []event) {
	if t == nil {
		r.sendAs("", r.step, events)
	} else {
		r.sendAs(t.node.name, t.step, events)
	}
}

func (r *run) sendAs(node string, step int, events []event) {
	if len(events) == 0 || r.caller().abandoned() {
		return
	}
	r.caller().holdUp(1)
	defer r.caller().holdUp(-1)
	for _, e := range events {
		out := stream.Event{Mode: e.mode.mode(), Namespace: r.namespace, Graph: r.config.Name, Cause: r.cause, Node: node, Step: step, Data: e.data}
		for _, s := range r.sinks {
			if s.modes&e.mode != 0 && (e.mode != modeMessages || s.admit(e.message, e.whole)) {
				s.deliver(out)
			}
		}
	}
}

// traced adds an event of the tasks or checkpoints mode, and its debug form.
func (r *run) traced(events []event, mode modeSet, kind string, step int, payload any) []event {
	if r.modes&mode != 0 {
		events = append(events, event{mode: mode, data: payload})
	}
	if r.modes&modeDebug != 0 {
		events = append(events, event{mode: modeDebug, data: stream.Trace{Step: step, Timestamp: time.Now(), Type: kind, Payload: payload}})
	}
	return events
}

// emitOpening reports the state that a call starts from.
func (r *run) emitOpening() {
	switch {
	case r.modes == 0:
	case !r.resumed:
		r.emitCheckpoint()
	default:
		r.emit(nil, modeValues, stream.State{Values: state.Values(r.values())})
		for i := range r.tasks {
			if t := &r.tasks[i]; t.phase == phaseDone && t.node != r.start {
				r.emit(t, modeUpdates, stream.Update{Node: t.node.name, Writes: visible(t.writes), Cached: true})
			}
		}
	}
}

func (r *run) emitStarts() {
	if r.modes&taskModes == 0 || r.takingInput() {
		return
	}
	values := state.Values(r.values())
	for i := range r.tasks {
		if t := &r.tasks[i]; t.phase != phaseDone {
			start := stream.TaskStart{ID: r.taskID(t.identity), Name: t.node.name, Input: values, Triggers: slices.Compact(slices.Sorted(slices.Values(t.triggers)))}
			if t.input != nil {
				start.Input = pointee(t.input)
			}
			r.send(t, r.traced(nil, modeTasks, "task", t.step, start))
		}
	}
}

// describe returns the events that say how a task ended. The step's writes must
// not have been applied yet.
func (r *run) describe(t *task) (events []event) {
	if r.modes == 0 || t == nil {
		return nil
	}
	end := stream.TaskEnd{Name: t.node.name}
	switch {
	case errors.Is(t.err, ErrPaused):
		end.Interrupts = t.openInterrupts()
		if r.modes&modeUpdates != 0 {
			events = append(events, event{mode: modeUpdates, data: stream.Pause{Interrupts: end.Interrupts}})
		}
		if r.modes&modeValues != 0 && len(end.Interrupts) > 0 {
			events = append(events, event{mode: modeValues, data: stream.State{Values: state.Values(r.values()), Interrupts: end.Interrupts}})
		}
	case t.node == r.start || errors.Is(t.err, ErrToParent):
	case t.err != nil:
		end.Error = t.err.Error()
	default:
		events = r.announce(t)
		if r.modes&(modeUpdates|taskModes) != 0 {
			end.Result = visible(t.writes)
		}
		if r.modes&modeUpdates != 0 {
			events = append(events, event{mode: modeUpdates, data: stream.Update{Node: t.node.name, Writes: end.Result, Cached: t.cached}})
		}
	}
	if r.modes&taskModes != 0 && t.node != r.start {
		end.ID = r.taskID(t.identity)
		events = r.traced(events, modeTasks, "task_result", t.step, end)
	}
	return events
}

// announce returns the new messages among a task's writes.
func (r *run) announce(t *task) (events []event) {
	for i := 0; r.modes&modeMessages != 0 && i < len(t.writes); i++ {
		w := &t.writes[i]
		if announcer, ok := w.Def().Kind.(channel.Identifier); ok && !w.Def().NoOutput {
			announcer.Announce(r.cells[w.index], w.Payload(), func(id string, item any) {
				events = append(events, event{mode: modeMessages, data: item, message: id, whole: true})
			})
		}
	}
	return events
}

// visible returns the writes to channels that are not hidden from output.
func visible(writes []write) (shown state.Writes) {
	for i := range writes {
		if !writes[i].Def().NoOutput {
			shown = append(shown, state.Write(writes[i].Write))
		}
	}
	return shown
}

// emitStep reports the state after a step.
func (r *run) emitStep(finished []task, input bool) {
	if r.modes&modeValues != 0 && (input || wroteVisibly(finished)) {
		r.emit(nil, modeValues, stream.State{Values: state.Values(r.values())})
	}
	r.emitCheckpoint()
}

func wroteVisibly(tasks []task) bool {
	for i := range tasks {
		if slices.ContainsFunc(tasks[i].writes, func(w write) bool { return !w.Def().NoOutput }) {
			return true
		}
	}
	return false
}

func (r *run) emitCheckpoint() {
	if r.log == nil || r.modes&(modeCheckpoints|modeDebug) == 0 {
		return
	}
	c := stream.Checkpoint{Values: state.Values(r.values()), Next: []string{}, Tasks: []stream.TaskRef{}}
	c.Ref, c.Parent, c.Metadata = r.address(r.log.Frame())
	for i := range r.tasks {
		t := &r.tasks[i]
		c.Next, c.Tasks = append(c.Next, t.node.name), append(c.Tasks, stream.TaskRef{ID: r.taskID(t.identity), Name: t.node.name})
	}
	r.send(nil, r.traced(nil, modeCheckpoints, "checkpoint", r.step, c))
}

// address returns where the latest checkpoint and its parent are, and its metadata.
func (r *run) address(frame *journal.Frame) (ref, parent state.Ref, metadata stream.Metadata) {
	ref = state.Ref{Thread: r.thread.id, Namespace: r.path, Checkpoint: journal.ID(r.origin.Seq)}
	if r.origin.Parent != 0 {
		parent = state.Ref{Thread: r.thread.id, Namespace: r.path, Checkpoint: journal.ID(r.origin.Parent)}
	}
	return ref, parent, r.origin.Metadata(frame)
}

// Listening implements the emitter of package stream.
func (s *scope) Listening(mode stream.Mode) bool { return s.attempt.run.modes&setOf(mode) != 0 }

// EmitCustom implements the emitter of package stream.
func (s *scope) EmitCustom(data any) { s.emit(event{mode: modeCustom, data: data}) }

// EmitPiece implements the emitter of package stream.
func (s *scope) EmitPiece(id string, piece any) {
	s.emit(event{mode: modeMessages, data: piece, message: id})
}

func (s *scope) emit(e event) {
	a := s.attempt
	if a.lock() != nil {
		return
	}
	a.mu.Unlock()
	a.holdUp(1)
	defer a.holdUp(-1)
	a.run.sendAs(a.node.name, a.step, []event{e})
}
