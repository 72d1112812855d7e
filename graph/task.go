package graph

import (
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// route leads to a task of the next step.
type route struct {
	node *node
	// input points to a Send's argument, and stored is its encoding. A route that
	// is no Send has neither; one that was loaded has only stored at first.
	input  any
	stored []byte
}

func (r *route) isSend() bool { return r.input != nil || r.stored != nil }

// phase is what a task has to do next.
type phase uint8

const (
	phaseRun    phase = iota // run the node
	phaseHandle              // run the error handler
	phaseRoute               // run the routers
	phaseDone
)

// task is one scheduled run of a node. Its memory serves a later step.
type task struct {
	record
	holder *holder
	draft  draft
	// Most tasks write once and go one way, so those need no allocation.
	oneWrite [1]write
	oneRoute [1]route
}

// identity is what a task's id is made from.
type identity struct {
	// place is the task's index in the plan of origin, the checkpoint that it
	// starts from. There is no origin if the run saves nothing.
	place  int
	origin *journal.Checkpoint
	step   int
}

// record is the part of a task that can be copied.
type record struct {
	route
	identity
	// pinned is an id that the task is to keep in the next checkpoint.
	pinned   string
	triggers []string

	phase phase
	// handled means that an error handler gave the result, so no edge fires.
	handled bool
	// cached means that the result came from the cache.
	cached bool
	// cancelled means that err only reflects the cancellation of the step.
	cancelled bool
	writes    []write
	routes    []route
	// err is why the task did not finish in this call.
	err error

	// progress is nil until the task has some.
	progress *progress
}

// progress is what an unfinished task carries from one attempt to the next. While
// an attempt is open, its lock guards it.
type progress struct {
	// kept lists the finished scopes in order, and keptAt finds them by path.
	kept   []*kept
	keptAt map[string]*kept
	// keptSaved is how many of kept the checkpointer has.
	keptSaved int
	// started holds the paths of the effects that have begun.
	started map[string]bool
	answers map[string][]byte
	// answered is true if the task, or a subgraph of it, has had an answer.
	answered bool

	// repeated means that the task has paused again with the same questions.
	repeated bool
	paused   bool
	// asked are the interrupts of the last pause. Once one has been closed, open
	// holds the ids of the rest.
	asked   []stream.Interrupt
	open    map[string]bool
	failure string
	partial []write
	// unhandled is the node's error, while its handler has yet to succeed.
	unhandled error
}

func (t *task) remember() *progress {
	if t.progress == nil {
		t.progress = &progress{}
	}
	return t.progress
}

func (t *task) openInterrupts() []stream.Interrupt {
	if t.progress == nil || t.phase == phaseDone {
		return nil
	}
	return t.progress.interrupts()
}

// interrupts returns those that are open.
func (p *progress) interrupts() []stream.Interrupt {
	if p.open == nil {
		return p.asked
	}
	return slices.DeleteFunc(slices.Clone(p.asked), func(i stream.Interrupt) bool { return !p.open[i.ID] })
}

func (p *progress) ask(interrupts []stream.Interrupt) { p.asked, p.open = interrupts, nil }

// closeInterrupt takes an interrupt off the open ones, storing any answer.
func (p *progress) closeInterrupt(id string, answer []byte) {
	if p.open == nil {
		p.open = make(map[string]bool, len(p.asked))
		for _, interrupt := range p.asked {
			p.open[interrupt.ID] = true
		}
	}
	delete(p.open, id)
	p.paused, p.answered = len(p.open) > 0, true
	if answer != nil {
		if p.answers == nil {
			p.answers = map[string][]byte{}
		}
		p.answers[id] = answer
	}
}

func (r *run) taskID(t identity) string {
	if t.origin != nil {
		return t.origin.TaskID(r.path, t.place)
	}
	return ids.Derived(r.seed, int64(t.step), int64(t.place))
}

// appendRoutes adds cmd's gotos and Sends, which must be within reach.
func (p *program) appendRoutes(routes []route, cmd Command, within reach) ([]route, error) {
	for _, name := range cmd.nodes {
		if name == End {
			continue
		}
		n, err := p.destination(name, within)
		if err != nil {
			return nil, err
		}
		if !n.takesState {
			return nil, mistake("cannot go to worker %q, which needs an argument: reach it with Send", name)
		}
		routes = append(routes, route{node: n})
	}
	routes = slices.Grow(routes, len(cmd.sends()))
	for _, s := range cmd.sends() {
		n, err := p.destination(s.node, within)
		if err != nil {
			return nil, err
		}
		if n.sendType != reflect.TypeOf(s.input).Elem() {
			return nil, mistake("node %q takes no Send of this type: use the handle that AddWorker returned for this graph", s.node)
		}
		routes = append(routes, route{node: n, input: s.input})
	}
	return routes, nil
}

func (p *program) destination(name string, within reach) (*node, error) {
	n := p.nodes[name]
	if n == nil {
		return nil, mistake("cannot go to %q, which is not a node: add it, or mend the name", name)
	}
	if !within.allows(name) {
		return nil, mistake("cannot go to %q, which is not among the declared destinations: declare it", name)
	}
	return n, nil
}
