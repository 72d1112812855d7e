package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// Option configures one call of an App. It is an error to pass one to a method
// that has no use for it.
type Option struct {
	name    string
	methods method
	apply   func(*call) error
}

// method is a set of an App's methods.
type method uint8

const (
	methodInvoke method = 1 << iota
	methodResume
	methodStream // together with one of the two above
	methodState
	methodUpdate
	methodUpdateOne // together with methodUpdate
	methodHistory

	methodRun = methodInvoke | methodResume
)

// call is everything that one call of an App asks for.
type call struct {
	thread string
	resume bool
	// input is the run's input, or what comes with a resume.
	input   Command
	at      state.Ref
	answers []offer

	limit, concurrency      int
	durability              SaveMode
	pauseBefore, pauseAfter []string
	metadata                map[string]any
	contexts                []func(context.Context) context.Context

	share    bool
	unshared []state.Channel
	cause    string

	modes     modeSet
	subgraphs bool
	sink      *sink
	observer  observe.Observer

	asNode string
	before string
	count  int
	filter map[string]any
}

func newCall(name string, m method, options []Option) (*call, error) {
	c := &call{resume: m&methodResume != 0}
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		if option.methods&m == 0 {
			return nil, mistake("graph.%s does not apply to %s: remove it", option.name, name)
		}
		if err := option.apply(c); err != nil {
			return nil, mistake("graph.%s: %w", option.name, err)
		}
	}
	return c, nil
}

func setting(name string, methods method, set func(*call)) Option {
	return Option{name, methods, func(c *call) error { set(c); return nil }}
}

func positive(name string, methods method, n int, set func(*call)) Option {
	return Option{name, methods, func(c *call) error {
		if n < 1 {
			return fmt.Errorf("%d is less than 1: pass a positive number", n)
		}
		set(c)
		return nil
	}}
}

// Thread runs on the thread with the given id, which is created if need be. A
// graph with a checkpointer needs it. Inside a node, it makes the call a run of
// its own rather than a subgraph.
func Thread(id string) Option {
	return Option{"Thread", methodInvoke, func(c *call) error {
		if c.thread = id; id == "" {
			return errors.New("the id is empty: pass one")
		}
		return nil
	}}
}

// At addresses a checkpoint or a subgraph, by a Ref from a snapshot or an event.
// Invoke and UpdateState start a branch there, Resume replays from there, and
// State and History read there. Only Invoke cannot address a subgraph.
func At(ref state.Ref) Option {
	return setting("At", methodRun|methodState|methodUpdate|methodHistory, func(c *call) { c.at = ref })
}

// Answer answers a thread's only pending interrupt. The value travels as JSON, and
// may be a json.RawMessage.
func Answer(value any) Option { return answerOption("Answer", "", value) }

// AnswerTo answers the interrupt with the given id. Pass it once for each
// interrupt to answer; the others stay pending.
func AnswerTo(id string, value any) Option {
	if id == "" {
		return Option{"AnswerTo", methodResume, func(*call) error { return errors.New("the interrupt id is empty: pass one") }}
	}
	return answerOption("AnswerTo", id, value)
}

func answerOption(name, id string, value any) Option {
	data, err := encodeJSON(value)
	return Option{name, methodResume, func(c *call) error {
		c.answers = append(c.answers, offer{id: id, value: data})
		return err
	}}
}

// With applies cmd's writes before the resumed step runs, and adds its gotos and
// Sends to that step.
func With(cmd Command) Option {
	return setting("With", methodResume, func(c *call) { c.input = c.input.And(cmd) })
}

// RecursionLimit replaces Config.RecursionLimit for this call.
func RecursionLimit(supersteps int) Option {
	return positive("RecursionLimit", methodRun, supersteps, func(c *call) { c.limit = supersteps })
}

// MaxConcurrency replaces Config.MaxConcurrency for this call.
func MaxConcurrency(tasks int) Option {
	return positive("MaxConcurrency", methodRun, tasks, func(c *call) { c.concurrency = tasks })
}

// Durability replaces Config.Durability for this call.
func Durability(when SaveMode) Option {
	return Option{"Durability", methodRun, func(c *call) error {
		if c.durability = when; !when.valid() {
			return fmt.Errorf("%q is no durability: use Sync, Async or Exit", when)
		}
		return nil
	}}
}

// PauseBefore replaces Config.PauseBefore for this call.
func PauseBefore(nodes ...string) Option {
	return setting("PauseBefore", methodRun, func(c *call) { c.pauseBefore = append([]string{}, nodes...) })
}

// PauseAfter replaces Config.PauseAfter for this call.
func PauseAfter(nodes ...string) Option {
	return setting("PauseAfter", methodRun, func(c *call) { c.pauseAfter = append([]string{}, nodes...) })
}

// Metadata stores values, as JSON, with the checkpoints of this call and its
// subgraphs, and merges them into the thread's metadata. Keep secrets out of it;
// see RunContext.
func Metadata(values map[string]any) Option {
	return Option{"Metadata", methodRun | methodUpdate, func(c *call) error { return mergeJSON(&c.metadata, values) }}
}

// mergeJSON adds values to a map in the form that decoding their JSON gives.
func mergeJSON(into *map[string]any, values map[string]any) error {
	plain, err := jsonvalue.OfObject(values)
	if err != nil || len(plain) == 0 {
		return err
	}
	if *into == nil {
		*into = map[string]any{}
	}
	maps.Copy(*into, plain)
	return nil
}

// ShareState makes a subgraph that is called inside a node share channels with its
// parent, as one added by AddSubgraph does, except for the channels given. Its
// writes to them become the calling task's when it finishes.
func ShareState(except ...state.Channel) Option {
	return setting("ShareState", methodInvoke, func(c *call) { c.share, c.unshared = true, except })
}

// Cause labels the call's events with what started it.
func Cause(label string) Option {
	return setting("Cause", methodRun, func(c *call) { c.cause = label })
}

// Modes chooses the events of a stream. The default is stream.Updates.
func Modes(modes ...stream.Mode) Option {
	return Option{"Modes", methodStream, func(c *call) error {
		for _, mode := range modes {
			if setOf(mode) == 0 {
				return fmt.Errorf("%q is no mode: use the constants of package stream", mode)
			}
			c.modes |= setOf(mode)
		}
		return nil
	}}
}

// Subgraphs adds the events of subgraphs to a stream, and their snapshots to State.
func Subgraphs() Option {
	return setting("Subgraphs", methodStream|methodState, func(c *call) { c.subgraphs = true })
}

// AsNode makes UpdateState act as the given node, whose edges and routers then decide
// what runs next. AsNode(End) drops a stopped step's unfinished tasks, and keeps
// the writes and successors of the finished ones.
func AsNode(node string) Option {
	return setting("AsNode", methodUpdateOne, func(c *call) { c.asNode = node })
}

// Before makes History start after the checkpoint with the given id.
func Before(checkpoint string) Option {
	return setting("Before", methodHistory, func(c *call) { c.before = checkpoint })
}

// Limit makes History stop after so many snapshots.
func Limit(snapshots int) Option {
	return positive("Limit", methodHistory, snapshots, func(c *call) { c.count = snapshots })
}

// Matching makes History keep the checkpoints whose metadata has the given values.
// The keys "source" and "step" match those fields; others match what was given to
// Metadata.
func Matching(values map[string]any) Option {
	return Option{"Matching", methodHistory, func(c *call) error { return mergeJSON(&c.filter, values) }}
}
