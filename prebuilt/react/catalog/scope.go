package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// Scope holds the names of the groups that a thread is narrowed to, or none for all. A
// sub-agent's catalogue obeys it too. If only sub-agents have one, add Scope to the
// agent's Channels.
var Scope = state.Value[[]string]("catalog_scope")

// Only returns input that narrows a run, and the thread's later ones, to the groups.
// Other tools of the catalogue cannot be found or run. With no group it lifts that.
func Only(groups ...string) graph.Command { return graph.Update(Scope.Write(groups)) }

// scope lists the groups that a run may use, or none for all.
type scope []string

func (s scope) has(group string) bool { return len(s) == 0 || slices.Contains(s, group) }

// checkScope finds a misspelt group. A sub-agent need not know its parent's groups.
func (c *catalog) checkScope(ctx context.Context, groups []string) error {
	for _, name := range groups {
		known := slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Name == name })
		if task, _ := graph.Info(ctx); !known && len(task.Namespace) == 0 {
			return graph.Permanent(fmt.Errorf("the run is narrowed to %q, which is no group of the catalogue: choose from %s", name, c.groupNames(nil)))
		}
	}
	return nil
}

// ScreenToolCall refuses a tool that is out of scope.
func (c *catalog) ScreenToolCall(ctx context.Context, call react.ToolCall) error {
	i, listed := c.byName[call.Tool.Name()]
	if !listed {
		return nil
	}
	groups, err := Scope.Read(ctx)
	if err != nil || scope(groups).has(c.entries[i].group) {
		return err
	}
	// A gated call is also screened ahead of its turn, which would count it twice.
	if task, _ := graph.Info(ctx); task.Node == react.NodeTools {
		observe.Note(ctx, observe.Decision{Policy: policy, Verdict: "deny", Tool: call.Tool.Name(), CallID: call.ID})
	}
	return fmt.Errorf("%s cannot be used in this run; find another tool with %s", call.Tool.Name(), searchName)
}
