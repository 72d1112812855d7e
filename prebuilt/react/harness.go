package react

import (
	"context"

	"github.com/deepstep-go/deepstep/graph"
)

// harness is the origin of a deep agent's graph, which holds runs to its definition.
type harness interface {
	// Enter runs first in every task, a resumed one too, and gives it its context. node is
	// graph.Start as a run begins. An error fails the task.
	Enter(ctx context.Context, node string) (context.Context, error)
}

// entering puts the harness before a node or a router.
func entering[In any](a *agent, node string, run func(context.Context, In) (graph.Command, error)) func(context.Context, In) (graph.Command, error) {
	if a.harness == nil {
		return run
	}
	return func(ctx context.Context, input In) (graph.Command, error) {
		ctx, err := a.harness.Enter(ctx, node)
		if err != nil {
			return graph.Command{}, err
		}
		return run(ctx, input)
	}
}
