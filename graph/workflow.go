package graph

import (
	"context"

	"github.com/deepstep-go/deepstep/state"
)

// WorkflowState is the state of a Workflow.
type WorkflowState[In, Out any] struct {
	Input In `json:"input"`
	// Output is that of the last call that finished.
	Output Out `json:"output"`
}

// Workflow is a graph of one node, which is an ordinary function. Effect, Go and
// Interrupt make that function durable: on resume it runs again from its start,
// and what it has done already returns its saved result.
type Workflow[In, Out any] struct {
	*App[WorkflowState[In, Out]]
	input state.Handle[In, In]
}

// NewWorkflow compiles fn as a workflow. previous is the output of the last call
// that finished on the thread, or zero. To carry something else from call to
// call, pass channels, and use Handle.Read and Write.
func NewWorkflow[In, Out any](name string, fn func(ctx context.Context, input In, previous Out) (Out, error), config Config, channels ...state.Channel) (*Workflow[In, Out], error) {
	input, output := state.Value[In]("input"), state.Value[Out]("output")
	g := New[WorkflowState[In, Out]](append([]state.Channel{input, output}, channels...)...)
	g.AddNode(name, func(ctx context.Context, s WorkflowState[In, Out]) (Command, error) {
		result, err := fn(ctx, s.Input, s.Output)
		return Update(output.Write(result)), err
	})
	g.AddEdge(Start, name)
	app, err := g.Compile(config)
	if err != nil {
		return nil, err
	}
	return &Workflow[In, Out]{App: app, input: input}, nil
}

// Input returns the Command with which Invoke or Stream starts a call.
func (w *Workflow[In, Out]) Input(value In) Command { return Update(w.input.Write(value)) }
