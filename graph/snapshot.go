package graph

import (
	"context"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Snapshot is a saved state of a thread. It is read-only.
type Snapshot[S any] struct {
	// State and Values include hidden channels. In a subgraph's snapshot, State has
	// only the channels that the subgraph shares with S; Values has all.
	State  S            `json:"state"`
	Values state.Values `json:"values"`

	// Ref is zero for a thread that does not exist, and Parent for a first checkpoint.
	Ref      state.Ref       `json:"config"`
	Parent   state.Ref       `json:"parent_config,omitzero"`
	Metadata stream.Metadata `json:"metadata"`
	Created  time.Time       `json:"created_at"`

	// Next names the node of each task that has yet to run. It is empty when the
	// thread has finished.
	Next  []string  `json:"next"`
	Tasks []Task[S] `json:"tasks"`
	// Paused is true if the thread stopped at an interrupt or a static pause.
	Paused bool `json:"paused"`
	// Interrupts are exactly the questions that are open.
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
}

// Task is a task of the step after a snapshot. Its progress is known only while
// that is the thread's current step.
type Task[S any] struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Done is true if the task has finished, with the writes in Result.
	Done       bool               `json:"done"`
	Result     state.Writes       `json:"result"`
	Error      string             `json:"error,omitempty"`
	Interrupts []stream.Interrupt `json:"interrupts,omitempty"`
	// Children address the subgraphs that the task has run; pass one to At.
	Children []state.Ref `json:"children,omitempty"`
	// Snapshots holds the state of each child, if Subgraphs asked for it.
	Snapshots []Snapshot[S] `json:"snapshots,omitempty"`
}

// State returns a thread's newest state, with the writes of finished tasks and kept
// writes applied. A checkpoint that At addresses by its id comes as it was saved.
// An unknown thread gives the zero Snapshot, whose Ref tells it from a finished one.
func (a *App[S]) State(ctx context.Context, thread string, opts ...Option) (Snapshot[S], error) {
	in, c, err := a.inspect("State", methodState, thread, opts)
	if err != nil {
		return Snapshot[S]{}, err
	}
	position, err := locate(ctx, in.reader, c)
	if err != nil {
		return Snapshot[S]{}, err
	}
	if position == nil {
		return Snapshot[S]{Values: state.Values(channel.NewValues(a.program.defs, make([]any, len(a.program.defs)), true))}, nil
	}
	return in.snapshot(ctx, position, c.at.Checkpoint == "", c.subgraphs)
}

// inspector reads one thread.
type inspector[S any] struct {
	root   *program
	reader *journal.Reader
	// children lists the namespaces of subgraphs, by that of the task that ran them.
	children map[string][]string
}

func (a *App[S]) inspect(name string, m method, thread string, opts []Option) (*inspector[S], *call, error) {
	c, err := newCall(name, m, opts)
	if err != nil {
		return nil, nil, err
	}
	if a.program.config.Checkpointer == nil {
		return nil, nil, ErrNoCheckpointer
	}
	return &inspector[S]{root: a.program, reader: &journal.Reader{Saver: a.program.config.Checkpointer, Thread: thread}}, c, nil
}

// snapshot describes a position. If current, it applies the step's progress.
func (in *inspector[S]) snapshot(ctx context.Context, position *journal.Position, current, nested bool) (s Snapshot[S], err error) {
	r, err := in.root.runAt(&thread{id: in.reader.Thread}, position)
	if err != nil {
		return s, err
	}
	if err := r.restoreValues(position); err != nil {
		return s, err
	}
	cells := channel.NewValues(r.defs, append([]any{}, r.cells...), true)
	if err := r.restorePlan(position); err != nil {
		return s, err
	}
	tasks := r.tasks
	if current {
		var previewed []any
		previewed, tasks = r.preview()
		cells = channel.NewValues(r.defs, previewed, true)
	}
	s = Snapshot[S]{State: viewOf[S](in.root, cells), Values: state.Values(cells), Created: time.Unix(0, position.Time)}
	s.Ref, s.Parent, s.Metadata = r.address(position.State.Frame)
	s.Paused = position.Head && position.Held && len(position.Notes) == 0 && len(tasks) > 0
	for i := range tasks {
		t := &tasks[i]
		if !current && t.place >= len(position.Next) {
			continue // a resume added it
		}
		shown := Task[S]{ID: r.taskID(t.identity), Name: t.node.name, Done: t.phase == phaseDone, Interrupts: t.openInterrupts()}
		if shown.Done {
			shown.Result = visible(r.tasks[i].writes)
		} else if t.progress != nil {
			shown.Error, s.Paused = t.progress.failure, s.Paused || t.progress.paused
		}
		if !shown.Done || !current {
			s.Next = append(s.Next, shown.Name)
		}
		if err := in.addChildren(ctx, position.Namespace, &shown, nested); err != nil {
			return s, err
		}
		s.Tasks, s.Interrupts = append(s.Tasks, shown), append(s.Interrupts, shown.Interrupts...)
	}
	// A crash can fall between a step's last result and its checkpoint.
	if len(s.Next) == 0 {
		for _, t := range s.Tasks {
			s.Next = append(s.Next, t.Name)
		}
	}
	return s, nil
}

func (in *inspector[S]) addChildren(ctx context.Context, namespace string, t *Task[S], nested bool) error {
	if in.children == nil {
		namespaces, err := in.reader.Saver.Namespaces(ctx, in.reader.Thread)
		if err != nil {
			return err
		}
		in.children = map[string][]string{}
		for _, child := range namespaces {
			in.children[journal.CallerOf(child)] = append(in.children[journal.CallerOf(child)], child)
		}
	}
	callers := journal.TaskNamespaces(namespace, t.Name, t.ID)
	for _, child := range join(in.children[callers[0]], in.children[callers[1]]) {
		t.Children = append(t.Children, state.Ref{Thread: in.reader.Thread, Namespace: child})
		if !nested {
			continue
		}
		position, err := in.reader.Head(ctx, child)
		if err != nil || position == nil {
			return err
		}
		snapshot, err := in.snapshot(ctx, position, true, true)
		if err != nil {
			return err
		}
		t.Snapshots = append(t.Snapshots, snapshot)
	}
	return nil
}

// runAt returns a run, not started, of the graph that saved position.
func (p *program) runAt(t *thread, position *journal.Position) (*run, error) {
	frame := position.State.Frame
	for i, link := range frame.Parents {
		name := frame.Graph
		if i+1 < len(frame.Parents) {
			name = frame.Parents[i+1].Graph
		}
		if p = p.storedNode(link.Node).child(name); p == nil {
			return nil, mistake("namespace %q was saved by a graph named %q that node %q does not declare: add it with graph.Calls",
				position.Namespace, name, link.Node)
		}
	}
	r, err := p.newRun(t, &call{})
	if r.path, r.lineage, r.depth = position.Namespace, frame.Parents, len(frame.Parents); r.path != "" {
		r.namespace = strings.Split(r.path, "|")
	}
	if len(frame.Owes) > 0 {
		r.owes = make([]bool, len(p.defs))
		for _, name := range frame.Owes {
			if i, ok := p.indexByName[name]; ok {
				r.owes[i] = true
			}
		}
	}
	return r, err
}
