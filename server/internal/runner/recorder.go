package runner

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// recorder turns the engine's events into the log's.
type recorder struct {
	events *eventlog.Writer
	// told is what earlier attempts have logged. It is empty in a first one.
	told told

	mu     sync.Mutex
	graphs map[string]*namespace
	// streaming holds the ids of the messages whose chunks have begun.
	streaming map[string]bool
	paused    bool
}

// namespace is a graph's call that has started and not ended.
type namespace struct {
	path stream.Namespace
	eventlog.Subgraph
	// values is the state as the log has it.
	values state.Values
}

func newRecorder(events *eventlog.Writer) *recorder {
	return &recorder{events: events, streaming: map[string]bool{}}
}

func (r *recorder) start(start eventlog.Start, base state.Values) error {
	r.graphs = map[string]*namespace{"": {values: base}}
	return r.log(stream.Event{}, eventlog.RunStart, start, nil)
}

// log appends an event with the address of about. If values is not nil, it becomes the
// namespace's state.
func (r *recorder) log(about stream.Event, kind eventlog.Kind, data any, values *state.Values) (err error) {
	e := eventlog.Event{Kind: kind, Namespace: about.Namespace, Node: about.Node, Step: about.Step}
	if data != nil {
		if e.Data, err = json.Marshal(data); err != nil {
			return fmt.Errorf("an event of node %q cannot be written as JSON: %w", about.Node, err)
		}
	}
	if values != nil {
		g := r.graphs[about.Namespace.String()]
		if e.Changes, err = eventlog.Diff(g.values, *values); err != nil {
			return err
		}
		g.values = *values
	}
	return r.events.Append(e)
}

func (r *recorder) record(e stream.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.enter(e); err != nil {
		return err
	}
	if e.Mode == stream.Custom {
		return r.log(e, eventlog.Custom, &e.Data, nil)
	}
	switch data := e.Data.(type) {
	case stream.State:
		var interrupts any
		if len(data.Interrupts) > 0 {
			interrupts = data.Interrupts
		}
		return r.log(e, eventlog.Values, interrupts, &data.Values)
	case stream.Update:
		if data.Cached && r.told.takeUpdate(e) {
			return nil
		}
		if err := r.messages(e, messagesIn(data.Writes), data.Cached && r.told.updates != nil); err != nil {
			return err
		}
		return r.update(e, wire.Writes(data.Writes), data.Cached)
	case stream.Pause:
		if r.paused = r.paused || len(e.Namespace) == 0; r.told.asked(e, data.Interrupts) {
			return nil
		}
		return r.log(e, eventlog.Pause, wire.List(data.Interrupts), nil)
	case model.Chunk:
		r.streaming[data.ID] = true
		return r.log(e, eventlog.Chunk, data, nil)
	case model.Message:
		return r.log(e, eventlog.Message, data, nil)
	case stream.TaskStart:
		return r.taskStart(e, data)
	case stream.TaskEnd:
		return r.taskEnd(e, data)
	case stream.Checkpoint:
		saved := eventlog.Saved{Ref: data.Ref, Parent: data.Parent, Metadata: data.Metadata, Tasks: data.Tasks}
		if err := r.log(e, eventlog.Checkpoint, saved, &data.Values); err != nil || len(data.Tasks) > 0 || len(e.Namespace) == 0 {
			return err
		}
		return r.endSubgraph(r.graphs[e.Namespace.String()], "completed", "")
	}
	// A node has sent pieces of its own kind to the messages stream.
	return r.log(e, eventlog.Custom, &e.Data, nil)
}

// enter logs the start of e's namespace, if e is its first event.
func (r *recorder) enter(e stream.Event) error {
	path := e.Namespace.String()
	if r.graphs[path] != nil {
		return nil
	}
	_, again := r.told.subgraphs[path]
	g := &namespace{path: e.Namespace, Subgraph: eventlog.Subgraph{Name: e.Graph, Cause: e.Cause, Again: again}}
	g.values, r.graphs[path] = eventlog.Enclosing(r.graphs, e.Namespace).values, g
	return r.log(stream.Event{Namespace: e.Namespace}, eventlog.SubgraphStart, g.Subgraph, nil)
}

func messagesIn(writes state.Writes) (messages []model.Message) {
	for _, w := range writes {
		if written, ok := w.Value().([]model.Message); ok {
			messages = append(messages, written...)
		}
	}
	return messages
}

// messages closes the streamed ones among a task's messages. If unannounced, the engine
// will not send the others either.
func (r *recorder) messages(e stream.Event, messages []model.Message, unannounced bool) error {
	for _, m := range messages {
		kind := eventlog.Message
		if r.streaming[m.ID] {
			kind = eventlog.Reply
			delete(r.streaming, m.ID)
		} else if !unannounced || r.told.messages[m.ID] {
			continue
		}
		if err := r.log(e, kind, m, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) update(e stream.Event, writes any, cached bool) error {
	update := map[string]any{e.Node: writes}
	if cached {
		update["__metadata__"] = map[string]bool{"cached": true}
	}
	return r.log(e, eventlog.Update, update, nil)
}

func (r *recorder) taskStart(e stream.Event, start stream.TaskStart) (err error) {
	task := eventlog.Task{ID: start.ID, Name: start.Name, Triggers: start.Triggers}
	if values, ok := start.Input.(state.Values); ok {
		return r.log(e, eventlog.TaskStart, task, &values)
	}
	if task.Input, err = json.Marshal(langchain.Value(start.Input)); err != nil {
		return fmt.Errorf("the input of worker %q cannot be written as JSON: %w", start.Name, err)
	}
	return r.log(e, eventlog.TaskStart, task, nil)
}

func (r *recorder) taskEnd(e stream.Event, end stream.TaskEnd) (err error) {
	status := "completed"
	if end.Error = wire.Failure(end.Error); end.Error != "" {
		status, r.graphs[e.Namespace.String()].Error = "failed", end.Error
	} else if len(end.Interrupts) > 0 {
		status = "interrupted"
	}
	if err := r.endSubgraphs(append(slices.Clip(e.Namespace), end.Name+":"+end.ID), status, end.Error); err != nil {
		return err
	}
	task := eventlog.Task{ID: end.ID, Name: end.Name, Error: end.Error, Interrupts: end.Interrupts}
	if task.Result, err = json.Marshal(wire.Writes(end.Result)); err != nil {
		return err
	}
	return r.log(e, eventlog.TaskEnd, task, nil)
}

// endSubgraphs ends those under a namespace that are still open, the deepest first.
func (r *recorder) endSubgraphs(under stream.Namespace, status, failure string) error {
	var paths []string
	for path, g := range r.graphs {
		if path != "" && len(g.path) >= len(under) && slices.Equal(g.path[:len(under)], under) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Backward(paths) {
		g, status, failure := r.graphs[path], status, failure
		if g.Error != "" {
			status, failure = "failed", g.Error // even if its caller handled that
		}
		if err := r.endSubgraph(g, status, failure); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) endSubgraph(g *namespace, status, failure string) error {
	delete(r.graphs, g.path.String())
	g.Status, g.Error = status, failure
	return r.log(stream.Event{Namespace: g.path}, eventlog.SubgraphEnd, g.Subgraph, nil)
}

// close ends what the run has left open. A task that was abandoned may still be running.
func (r *recorder) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.endSubgraphs(nil, "interrupted", "")
}
