package graph

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/spread"
)

// restore loads a checkpoint with the progress of its step.
func (r *run) restore(position *journal.Position) error {
	if err := r.restoreValues(position); err != nil {
		return err
	}
	if err := r.restorePlan(position); err != nil {
		return err
	}
	owed, err := position.State.Owed()
	if err != nil {
		return position.Damaged(err)
	}
	r.owed, err = r.decodeWrites(owed)
	r.owedSaved = len(r.owed)
	return err
}

func (r *run) restoreValues(position *journal.Position) error {
	r.origin, r.step = position.Checkpoint, position.Step
	for _, name := range position.State.Channels() {
		if err := r.restoreValue(name, position.State); err != nil {
			return &UpgradeError{Thread: r.thread.id, Channel: name, Err: err}
		}
	}
	return nil
}

var errNoChannel = errors.New("the graph no longer has it")

func (r *run) restoreValue(name string, stored *journal.State) error {
	var err error
	i, value := r.decodeItems(name, stored.Items(name))
	if value == nil {
		i, value, err = r.decode(name, stored.Value(name), true)
	}
	migrated := err != nil
	if migrated {
		if i, value, err = r.migrate(name, stored.Value(name), true, err); err != nil {
			return err
		}
		// The next checkpoint stores the value in its new form.
		r.extra = append(r.extra, journal.Change{Channel: name, Op: journal.Clear})
		if value == nil {
			return nil
		}
	}
	if r.cells[i] != nil {
		return fmt.Errorf("it and another stored channel would both become %q", r.defs[i].Name)
	}
	if r.cells[i], err = r.defs[i].Kind.Replace(nil, value); err == nil && !migrated {
		r.saved[i] = r.cells[i]
	}
	return err
}

// decodeItems reads a long list without joining its items first. It returns a nil
// value if they do not fit the channel, and leaves it to decode to say why.
func (p *program) decodeItems(name string, items [][]byte) (index int, value any) {
	index, ok := p.indexByName[name]
	if !ok || len(items) == 0 || !p.defs[index].Reduces {
		return 0, nil
	}
	// A named type may have marshalers, and bytes are not stored as a list.
	t := p.defs[index].ValueType
	if t.Kind() != reflect.Slice || t.Name() != "" || t.Elem().Kind() == reflect.Uint8 {
		return 0, nil
	}
	list := reflect.New(t).Elem()
	list.Set(reflect.MakeSlice(t, len(items), len(items)))
	if spread.Each(len(items), func(i int) error { return unmarshal(items[i], list.Index(i).Addr().Interface()) }) != nil {
		return 0, nil
	}
	return index, list.Addr().Interface()
}

// decode reads a stored value, or else an update, as the channel of its name.
func (p *program) decode(name string, data []byte, isValue bool) (index int, payload any, err error) {
	index, ok := p.indexByName[name]
	if !ok || p.defs[index].Lifetime == channel.Untracked {
		return 0, nil, errNoChannel
	}
	payload = p.defs[index].NewPayload(isValue)
	return index, payload, unmarshal(data, payload)
}

func (r *run) decodeWrites(updates []journal.Update) (writes []write, _ error) {
	for _, u := range updates {
		i, payload, err := r.decode(u.Channel, u.Data, u.Overwrite)
		if err != nil {
			if i, payload, err = r.migrate(u.Channel, u.Data, u.Overwrite, err); err != nil {
				return nil, &UpgradeError{Thread: r.thread.id, Channel: u.Channel, Err: fmt.Errorf("a pending write: %w", err)}
			}
		}
		if payload != nil {
			writes = append(writes, write{Write: channel.NewWrite(r.defs[i], payload, u.Overwrite), index: i})
		}
	}
	return writes, nil
}

// storedNode returns the node of a stored name. One that the graph no longer has
// gets a stand-in, so that the thread can be read; checkPending refuses to run it.
func (p *program) storedNode(name string) *node {
	if name == Start {
		return p.start
	}
	if n := p.nodes[name]; n != nil {
		return n
	}
	return &node{name: name}
}

func (p *program) storedRoutes(stored []journal.Task) (routes []route) {
	for _, t := range stored {
		routes = append(routes, route{node: p.storedNode(t.Node), stored: t.Input})
	}
	return routes
}

func (r *run) restorePlan(position *journal.Position) error {
	r.plan = plan{tasks: make([]task, 0, len(position.Next))}
	for i, to := range r.storedRoutes(position.Next) {
		t := r.addTask(to)
		t.origin, t.step, t.pinned, t.triggers = r.origin, r.step+1, position.Next[i].ID, position.Ran
	}
	for _, name := range position.Waiting {
		r.wait(trigger{node: r.storedNode(name)})
	}
	for _, stored := range position.Joins {
		edge := r.findJoin(stored.Sources, stored.Target)
		if edge == nil {
			edge = &joinEdge{sources: stored.Sources, target: &node{name: stored.Target}}
		}
		for _, source := range stored.Reached {
			if place, ok := slices.BinarySearch(edge.sources, source); ok {
				r.reach(joinSource{edge: edge, place: place})
			}
		}
	}
	for i := range position.Notes {
		note := &position.Notes[i]
		if note.Kind > journal.Amended || note.Task < 0 || (note.Kind != journal.Amended && note.Task >= len(r.tasks)) {
			return position.Damaged(errors.New("a note fits no task"))
		}
		if err := r.restoreNote(note); err != nil {
			return err
		}
	}
	if len(r.tasks) > len(position.Next) {
		r.sortTasks()
	}
	return nil
}

// restoreAmendments applies only the writes that resumes brought. They are the
// caller's, so they stay when the step's own work is dropped.
func (r *run) restoreAmendments(position *journal.Position) error {
	for _, note := range position.Notes {
		if note.Kind == journal.Amended {
			note.Routes = nil
			if err := r.restoreNote(&note); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) restoreNote(note *journal.Note) error {
	writes, err := r.decodeWrites(note.Writes)
	if err != nil {
		return err
	}
	routes := r.storedRoutes(note.Routes)
	if note.Kind == journal.Amended {
		r.join(routes)
		return applyInOrder(r.cells, writes)
	}
	t := &r.tasks[note.Task]
	switch note.Kind {
	case journal.Finished, journal.Handled:
		t.phase, t.writes, t.routes, t.handled = phaseDone, writes, routes, note.Kind == journal.Handled
	case journal.Unrouted:
		t.phase, t.writes, t.routes = phaseRoute, writes, routes
	case journal.Unhandled:
		t.phase, t.remember().unhandled = phaseHandle, errors.New(note.Error)
	case journal.Failed:
		t.phase, t.writes, t.routes, t.handled = phaseRun, nil, nil, false
		fallthrough
	case journal.Stopped:
		p := t.remember()
		p.paused, p.failure, p.partial = note.Paused, note.Error, writes
		p.ask(note.Interrupts)
	case journal.Started:
		t.remember().start(note.Path)
	case journal.Kept:
		p := t.remember()
		p.keep(&kept{path: note.Path, writes: writes, stored: note.Value})
		p.keptSaved = len(p.kept)
	case journal.Answered:
		t.remember().closeInterrupt(note.Path, note.Value)
	}
	return nil
}

// checkPending makes sure that the graph can still run all that is scheduled.
func (r *run) checkPending() error {
	var routes []*route
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.node == r.start && t.phase == phaseRun {
			return mistake("the input of thread %q was not saved, or could not be applied: give it again", r.thread.id)
		}
		if t.phase == phaseHandle && t.node.policy.handler == nil {
			t.phase = phaseRun
		}
		routes = append(routes, &t.route)
		for j := range t.routes {
			routes = append(routes, &t.routes[j])
		}
	}
	for w := range r.waiting {
		routes = append(routes, &route{node: w.node})
	}
	for edge := range r.reached {
		if edge.target.body == nil {
			return &UpgradeError{Thread: r.thread.id, Node: edge.target.name, Err: fmt.Errorf("the graph no longer has its join from %q", edge.sources)}
		}
	}
	for _, to := range routes {
		if err := r.checkRoute(to); err != nil {
			return &UpgradeError{Thread: r.thread.id, Node: to.node.name, Err: err}
		}
	}
	return nil
}

// checkRoute decodes a stored Send's argument.
func (p *program) checkRoute(to *route) error {
	switch n := to.node; {
	case n == p.start || to.input != nil:
		return nil
	case n.body == nil:
		return errors.New("the graph no longer has that node")
	case to.stored == nil && n.takesState:
		return nil
	case to.stored == nil || n.sendType == nil:
		return errors.New("it has changed between a worker and a plain node")
	}
	to.input = reflect.New(to.node.sendType).Interface()
	return unmarshal(to.stored, to.input)
}
