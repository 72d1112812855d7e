package compact

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// Todos returns the plan in a channel, one step to a line, or "" if the agent has no
// such channel.
func Todos[Todo fmt.Stringer](ctx context.Context, channel state.Handle[[]Todo, []Todo]) (string, error) {
	todos, err := channel.Read(ctx)
	if errors.Is(err, graph.ErrMisuse) {
		return "", nil
	}
	lines := make([]string, len(todos))
	for i, todo := range todos {
		lines[i] = todo.String()
	}
	return strings.Join(lines, "\n"), err
}
