package graph

import (
	"slices"

	"github.com/deepstep-go/deepstep/state"
)

// The two ends of a graph, for use in edges and routes.
const (
	Start = "__start__"
	End   = "__end__"
)

// Command is what a node or router returns, and what a run takes as input: writes
// to apply, and nodes to run next besides those that edges lead to. The zero
// Command does nothing.
type Command struct {
	writes []state.Write
	nodes  []string
	// sent is a pointer so that a Command and an error fit in the result registers.
	sent *[]send
}

func (c Command) sends() []send {
	if c.sent == nil {
		return nil
	}
	return *c.sent
}

type send struct {
	node string
	// input points to the worker's argument.
	input any
}

// Update returns a Command that applies writes, in order.
func Update(writes ...state.Write) Command { return Command{writes: writes} }

// Goto returns a Command that runs nodes in the next step. Going to End does
// nothing; it cancels no other route.
func Goto(nodes ...string) Command { return Command{nodes: nodes} }

// Goto returns c, also running nodes in the next step.
func (c Command) Goto(nodes ...string) Command {
	c.nodes = join(c.nodes, nodes)
	return c
}

// And returns a Command that does c and then other.
func (c Command) And(other Command) Command {
	c.writes, c.nodes = join(c.writes, other.writes), join(c.nodes, other.nodes)
	if other.sent != nil {
		c.sent = new(join(c.sends(), other.sends()))
	}
	return c
}

// Writes returns the Command's writes, so that a node can be tested on its own.
func (c Command) Writes() state.Writes { return slices.Clip(c.writes) }

// Next returns the nodes that the Command goes to, and then those it sends to.
func (c Command) Next() []string {
	next := slices.Clone(c.nodes)
	for _, s := range c.sends() {
		next = append(next, s.node)
	}
	return next
}

// join concatenates without ever writing to either slice.
func join[T any](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	return append(slices.Clip(a), b...)
}

// Worker makes the Sends of a node that AddWorker added.
type Worker[In any] struct{ name string }

// Send returns a Command that starts one task of the worker for each input, in
// the next step.
func (w Worker[In]) Send(inputs ...In) Command {
	inputs = slices.Clone(inputs)
	sends := make([]send, len(inputs))
	for i := range inputs {
		sends[i] = send{node: w.name, input: &inputs[i]}
	}
	return Command{sent: &sends}
}

// ToParent returns an error with which a node of a subgraph ends that subgraph at
// once. cmd becomes the result of the parent's node, and is all that reaches the
// parent. In a root graph it fails the run.
func ToParent(cmd Command) error { return &handoff{command: cmd} }

type handoff struct {
	command Command
	// delivered is true once the parent's task has the command.
	delivered bool
}

func (*handoff) Error() string        { return ErrToParent.Error() }
func (*handoff) Is(target error) bool { return target == ErrToParent }
