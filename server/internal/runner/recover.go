package runner

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// told is what a run's earlier attempts have logged, so that this one repeats none of it.
type told struct {
	// checkpoints and updates hold the latest of each namespace.
	checkpoints map[string]int
	updates     map[string][]eventlog.Event
	subgraphs   map[string]eventlog.Subgraph
	// These hold ids. That of an interrupt follows its namespace.
	messages, tasks, interrupts map[string]bool
	// held is true if the root's static pause has been told.
	held bool
}

// takeUpdate reports whether an update of e's node and step was logged, once for each.
func (t *told) takeUpdate(e stream.Event) bool {
	path := e.Namespace.String()
	i := slices.IndexFunc(t.updates[path], func(u eventlog.Event) bool { return u.Node == e.Node && u.Step == e.Step })
	if i >= 0 {
		t.updates[path][i].Node = ""
	}
	return i >= 0
}

func (t *told) asked(e stream.Event, interrupts []stream.Interrupt) bool {
	if len(interrupts) == 0 {
		return t.held && len(e.Namespace) == 0
	}
	return !slices.ContainsFunc(interrupts, func(i stream.Interrupt) bool { return !t.interrupts[e.Namespace.String()+i.ID] })
}

// recall reads what earlier attempts logged and committed.
func (a *attempt) recall(ctx context.Context) error {
	a.recorder.told = told{
		checkpoints: map[string]int{}, updates: map[string][]eventlog.Event{}, subgraphs: map[string]eventlog.Subgraph{},
		messages: map[string]bool{}, tasks: map[string]bool{}, interrupts: map[string]bool{},
	}
	for e, err := range a.Log.Stored(ctx, a.Run) {
		if err == nil {
			err = a.note(e)
		}
		if err != nil {
			return err
		}
	}
	thread, err := a.Saver.Thread(ctx, a.Run.Parent)
	if _, missing := errors.AsType[*checkpoint.NotFoundError](err); missing {
		return nil
	}
	a.applied = thread.Metadata[runKey] == a.Run.ID
	return err
}

func (a *attempt) note(e eventlog.Event) error {
	t, path := &a.recorder.told, e.Namespace.String()
	switch e.Kind {
	case eventlog.Undo:
		edit, err := eventlog.Decode[checkpoint.Edit](e)
		a.saver.undo.add(edit)
		return err
	case eventlog.SubgraphStart:
		t.subgraphs[path] = eventlog.Subgraph{Name: e.Graph, Cause: e.Cause}
	case eventlog.Checkpoint:
		saved, err := eventlog.Decode[eventlog.Saved](e)
		t.checkpoints[path] = number(saved.Ref)
		delete(t.updates, path)
		return err
	case eventlog.Update:
		t.updates[path] = append(t.updates[path], e)
	case eventlog.Pause:
		interrupts, err := eventlog.Decode[[]stream.Interrupt](e)
		t.held = t.held || (len(interrupts) == 0 && path == "")
		for _, i := range interrupts {
			t.interrupts[path+i.ID] = true
		}
		return err
	case eventlog.Chunk, eventlog.Reply, eventlog.Message, eventlog.TaskEnd:
		data, err := eventlog.Decode[struct{ ID, Error string }](e)
		if e.Kind == eventlog.TaskEnd {
			t.tasks[data.ID] = data.Error == ""
		} else if t.messages[data.ID] = true; e.Kind == eventlog.Chunk {
			a.recorder.streaming[data.ID] = true
		} else {
			delete(a.recorder.streaming, data.ID)
		}
		return err
	}
	return nil
}

func number(ref state.Ref) int {
	n, _ := strconv.Atoi(ref.Checkpoint) // the engine's ids are numbers
	return n
}

// catchUp logs the steps that were committed and never reported, since the process died
// in between. It reports whether the run continues from the thread's head, and whether
// it has come to rest there at a static pause, which resuming would pass.
func (a *attempt) catchUp(ctx context.Context, g graph.Untyped, req Request) (continues, held bool, _ error) {
	var missed []wire.Snapshot
	// The run has touched no namespace for which it has logged no undo.
	for path := range a.saver.undo {
		if journal.IsDiary(path) {
			continue
		}
		for s, err := range g.History(ctx, a.Run.Parent, graph.At(state.Ref{Namespace: path})) {
			if path != "" && errors.Is(err, graph.ErrMisuse) {
				break // it was never committed, or no node declares its graph
			} else if err != nil {
				return false, false, err
			}
			if s.Metadata.Caller[runKey] != a.Run.ID || number(s.Ref) <= a.recorder.told.checkpoints[path] {
				break
			}
			missed = append(missed, s)
		}
	}
	slices.SortFunc(missed, func(x, y wire.Snapshot) int { return x.Created.Compare(y.Created) })
	for _, s := range missed {
		if err := a.report(ctx, g, s); err != nil {
			return false, false, err
		}
	}
	head, err := g.State(ctx, a.Run.Parent)
	if err != nil || head.Metadata.Caller[runKey] != a.Run.ID {
		return true, false, err
	}
	if head.Paused && len(head.Interrupts) == 0 {
		err := a.recorder.record(stream.Event{Data: stream.State{Values: head.Values}})
		return true, true, errors.Join(err, a.recorder.record(stream.Event{Data: stream.Pause{}}))
	}
	// A replay commits its fork ahead of its command, so that may be missing. Forking
	// again is safe, since it leaves this branch behind.
	amends := web.Given(req.Command.Update) || web.Given(req.Command.Goto)
	return !amends || head.Metadata.Source != stream.SourceFork, false, nil
}

// report logs the events of the step that led to s.
func (a *attempt) report(ctx context.Context, g graph.Untyped, s wire.Snapshot) error {
	r := a.recorder
	known := r.told.subgraphs[s.Ref.Namespace]
	e := stream.Event{Graph: known.Name, Cause: known.Cause, Step: s.Metadata.Step}
	if s.Ref.Namespace != "" {
		e.Namespace = strings.Split(s.Ref.Namespace, "|")
	}
	if err := r.enter(e); err != nil {
		return err
	}
	if s.Metadata.Source == stream.SourceLoop {
		before, err := g.State(ctx, a.Run.Parent, graph.At(s.Parent))
		if err == nil {
			err = r.reportTasks(e, before, s)
		}
		if e.Data = (stream.State{Values: s.Values}); err == nil {
			err = r.record(e)
		}
		if err != nil {
			return err
		}
	}
	saved := stream.Checkpoint{Ref: s.Ref, Parent: s.Parent, Values: s.Values, Metadata: s.Metadata, Tasks: []stream.TaskRef{}}
	for _, t := range s.Tasks {
		saved.Tasks = append(saved.Tasks, stream.TaskRef{ID: t.ID, Name: t.Name})
	}
	e.Data = saved
	return r.record(e)
}

// reportTasks stands in for the updates that were lost. A checkpoint holds values and
// not writes, so the first such task is given all that the step changed.
func (r *recorder) reportTasks(e stream.Event, before, after wire.Snapshot) error {
	writes, messages := r.told.difference(e, before.Values, after.Values)
	for _, t := range before.Tasks {
		if e.Node = t.Name; t.Name == graph.Start {
			continue
		}
		if !r.told.takeUpdate(e) {
			if err := errors.Join(r.messages(e, messages, true), r.update(e, writes, false)); err != nil {
				return err
			}
			writes, messages = nil, nil
		}
		if !r.told.tasks[t.ID] {
			if err := r.taskEnd(e, stream.TaskEnd{ID: t.ID, Name: t.Name}); err != nil {
				return err
			}
		}
	}
	return nil
}

// difference returns the update that leads from one state to another, less the messages
// that are in logged updates of the step, and the messages that it holds.
func (t *told) difference(e stream.Event, from, to state.Values) (writes map[string]any, messages []model.Message) {
	writes = map[string]any{}
	before, after := wire.Values(from), wire.Values(to)
	for def := range channel.Values(to).All {
		now, has := after[def.Name]
		if !has || reflect.DeepEqual(before[def.Name], now) {
			continue
		}
		if writes[def.Name] = langchain.Value(now); !def.Reduces {
			continue
		}
		list, _ := now.([]model.Message)
		old, _ := before[def.Name].([]model.Message)
		if len(list) <= len(old) || (len(old) > 0 && !reflect.DeepEqual(list[:len(old)], old)) {
			writes[def.Name] = wire.Overwrite(writes[def.Name])
			continue
		}
		added := slices.DeleteFunc(slices.Clone(list[len(old):]), func(m model.Message) bool {
			return slices.ContainsFunc(t.updates[e.Namespace.String()], func(u eventlog.Event) bool {
				return bytes.Contains(u.Data, []byte(`"id":`+strconv.Quote(m.ID)))
			})
		})
		writes[def.Name], messages = langchain.Value(added), append(messages, added...)
	}
	return writes, messages
}
