package threads

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// progress is what a checkpoint's notes say about one of its tasks.
type progress struct {
	journal.Task
	// result is the note that holds the node's writes, once it has returned.
	result *journal.Note
	kept   []*journal.Note
	// stop is the note with which the task last ended without finishing.
	stop journal.Note
}

// readNotes returns the progress of each task, and the updates given with resumes.
func readNotes(p *journal.Position) (tasks []progress, resumed []journal.Update, _ error) {
	schedule := func(routes []journal.Task) {
		for _, route := range routes {
			tasks = append(tasks, progress{Task: route})
		}
	}
	schedule(p.Next)
	for i := range p.Notes {
		switch note := &p.Notes[i]; {
		case note.Kind == journal.Amended:
			schedule(note.Routes)
			resumed = append(resumed, note.Writes...)
		case note.Kind > journal.Amended || note.Task < 0 || note.Task >= len(tasks):
			return nil, nil, errors.New("a note fits no task")
		default:
			tasks[note.Task].add(note)
		}
	}
	return tasks, resumed, nil
}

func (t *progress) add(note *journal.Note) {
	switch note.Kind {
	case journal.Finished, journal.Handled, journal.Unrouted:
		t.result = note
	case journal.Failed, journal.Unhandled:
		t.result, t.stop = nil, *note
	case journal.Stopped:
		t.stop = *note
	case journal.Kept:
		// A scope's writes include those of the scopes inside it.
		t.kept = append(slices.DeleteFunc(t.kept, func(k *journal.Note) bool {
			return k.Path == note.Path || strings.HasPrefix(k.Path, note.Path+"/")
		}), note)
	case journal.Answered:
		t.stop.Interrupts = slices.DeleteFunc(slices.Clone(t.stop.Interrupts), func(i stream.Interrupt) bool { return i.ID == note.Path })
		t.stop.Paused = len(t.stop.Interrupts) > 0
	}
}

func (t *progress) done() bool { return t.result != nil && t.result.Kind != journal.Unrouted }

// describeStep fills in what v says about the step after p.
func (in *inspector) describeStep(v *View, p *journal.Position) error {
	tasks, resumed, err := readNotes(p)
	if err != nil {
		return err
	}
	owed, err := p.State.Owed()
	if err != nil {
		return err
	}
	if err := errors.Join(v.list("owed", "", owed), v.list("resume", "", resumed)); err != nil {
		return err
	}
	v.Next, v.Tasks = []string{}, []Task{}
	v.Paused = p.Head && p.Held && len(p.Notes) == 0 && len(tasks) > 0
	for place := range tasks {
		t := &tasks[place]
		shown := Task{ID: p.TaskID(p.Namespace, place), Name: t.Node, Done: t.done()}
		if t.Input != nil {
			if shown.Input, err = codec.ToJSON(t.Input); err != nil {
				return fmt.Errorf("a Send to %q: %w", t.Node, err)
			}
		}
		if !shown.Done {
			shown.Error, shown.Interrupts = t.stop.Error, t.stop.Interrupts
			v.Next, v.Interrupts = append(v.Next, t.Node), append(v.Interrupts, shown.Interrupts...)
			v.Paused = v.Paused || t.stop.Paused
		}
		for _, caller := range journal.TaskNamespaces(p.Namespace, t.Node, shown.ID) {
			for _, child := range in.children[caller] {
				shown.Children = append(shown.Children, state.Ref{Thread: v.Ref.Thread, Namespace: child})
			}
		}
		if err := v.listTask(shown.ID, t); err != nil {
			return err
		}
		v.Tasks = append(v.Tasks, shown)
	}
	// A crash can fall between a step's last result and its checkpoint.
	if len(v.Next) == 0 {
		for _, t := range v.Tasks {
			v.Next = append(v.Next, t.Name)
		}
	}
	return nil
}

func (v *View) listTask(id string, t *progress) error {
	switch {
	case t.result != nil && v.Metadata.Source == stream.SourceInput:
		return v.list("input", id, t.result.Writes)
	case t.result != nil:
		return v.list("result", id, t.result.Writes)
	}
	for _, note := range t.kept {
		if err := v.list("kept", id, note.Writes); err != nil {
			return err
		}
	}
	return v.list("partial", id, t.stop.Writes)
}

// list adds updates to those that are unapplied.
func (v *View) list(kind, task string, updates []journal.Update) error {
	for _, u := range updates {
		value, err := codec.ToJSON(u.Data)
		if err != nil {
			return fmt.Errorf("a write to channel %q: %w", u.Channel, err)
		}
		v.Unapplied = append(v.Unapplied, Update{Kind: kind, Task: task, Channel: u.Channel, Value: value, Overwrite: u.Overwrite})
	}
	return nil
}
