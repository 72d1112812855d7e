//go:build cgo && unix

package crashtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// Each piece of work (a task, an effect, a Keep, a question) has a name that owes
// nothing to the engine's ids, and its result holds that name as a mark. So what
// is saved can be read from the stored bytes, without trusting the engine.
var markPattern = regexp.MustCompile(`«([a-z0-9/.:-]+)»`)

func mark(name string) string { return "«" + name + "»" }

func marksIn(data []byte) (names []string) {
	for _, match := range markPattern.FindAllSubmatch(data, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

func leave(marks ...string) state.Write { return trail.Write(marks) }

func digest(value any) uint64 {
	hash := fnv.New64a()
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		panic(err)
	}
	return hash.Sum64()
}

// deed is one thing that a node does.
type deed func(ctx context.Context, name string, b board) error

// callerKey holds the prefix that tells parallel calls of one subgraph apart.
type callerKey struct{}

// node returns a node that does the deeds in order.
func (a *author) node(node string, deeds ...deed) func(context.Context, board) (graph.Command, error) {
	return func(ctx context.Context, b board) (graph.Command, error) {
		caller, _ := ctx.Value(callerKey{}).(string)
		name := fmt.Sprintf("%s%s.%d", caller, node, b.Round)
		a.log(event{Kind: started, Name: name})
		for i, do := range deeds {
			if err := do(ctx, fmt.Sprintf("%s:%d", name, i), b); err != nil {
				return graph.Command{}, err
			}
		}
		return graph.Update(leave(mark(name)), seen.Write(map[string]uint64{name: digest(b)}), tasks.Write(1)), nil
	}
}

func (a *author) logEffect(name string, try graph.Attempt) {
	a.log(event{Kind: started, Name: name, Key: try.Key, Uncertain: try.Uncertain})
}

// effect has both a write and a result.
func (a *author) effect(ctx context.Context, name string, _ board) error {
	result, err := graph.Effect(ctx, "effect", func(ctx context.Context, try graph.Attempt) (string, error) {
		a.logEffect(name, try)
		return mark(name), graph.Write(ctx, leave(mark(name)))
	})
	if err != nil {
		return err
	}
	a.log(event{Kind: promised, Name: name})
	return graph.Write(ctx, leave(result))
}

// futures runs two effects of one name at once.
func (a *author) futures(ctx context.Context, name string, _ board) error {
	names := []string{name + "a", name + "b"}
	var futures []*graph.Future[string]
	for _, name := range names {
		futures = append(futures, graph.Go(ctx, "future", func(_ context.Context, try graph.Attempt) (string, error) {
			a.logEffect(name, try)
			return mark(name), nil
		}))
	}
	results := make([]string, len(futures))
	for i, future := range futures {
		var err error
		if results[i], err = future.Wait(); err != nil {
			return err
		}
		a.log(event{Kind: promised, Name: names[i]})
	}
	return graph.Write(ctx, leave(results...))
}

var errFlaky = errors.New("the service hung up")

// flaky is an effect whose first try fails.
func (a *author) flaky(ctx context.Context, name string, _ board) error {
	_, err := graph.Effect(ctx, "flaky", func(ctx context.Context, try graph.Attempt) (bool, error) {
		if a.logEffect(name, try); !try.Uncertain {
			return false, errFlaky
		}
		return true, graph.Write(ctx, leave(mark(name)))
	})
	return err
}

func (a *author) keep(ctx context.Context, name string, _ board) error {
	return graph.Keep(ctx, "keep", func(ctx context.Context) error {
		a.log(event{Kind: started, Name: name})
		return graph.Write(ctx, leave(mark(name)))
	})
}

// ask puts its name as a question, to which the answer is its mark.
func (a *author) ask(ctx context.Context, name string, _ board) error {
	answer, err := graph.Interrupt[string](ctx, name)
	if err != nil {
		a.log(event{Kind: started, Name: name})
		return err
	}
	a.log(event{Kind: promised, Name: name})
	return graph.Write(ctx, leave(answer))
}

// call runs a subgraph inside the node.
func call(child *app, opts ...graph.Option) deed {
	return func(ctx context.Context, name string, _ board) error {
		result, err := child.Invoke(context.WithValue(ctx, callerKey{}, name+"/"), graph.Update(tasks.Write(100)), opts...)
		if err != nil {
			return err
		}
		return graph.Write(ctx, seen.Write(map[string]uint64{name: digest(result.State)}))
	}
}
