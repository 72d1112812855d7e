package threads_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// A world is a graph, two subgraphs deep, that writes and routes at random. Each choice
// follows from the state, so two copies of a thread behave alike.
type world struct {
	Notes    []string          `json:"notes"`
	Files    state.Map[string] `json:"files"`
	Doc      string            `json:"doc"`
	Messages []model.Message   `json:"messages"`
	Seed     uint64            `json:"seed"`
	Tick     uint64            `json:"tick"`
	Until    uint64            `json:"until"`
}

var (
	messages = state.Reduce("messages", reducers.Messages())
	seed     = state.Value[uint64]("seed")
	tick     = state.Reduce("tick", reducers.Sum[uint64]())
	until    = state.Value[uint64]("until")
	// edits is written by updates only, so that their result is easy to foretell.
	edits = state.Reduce("edits", reducers.Append[int]())
	// private holds, by depth, a channel that no other graph has.
	private = [...]state.Handle[[]uint64, []uint64]{
		state.Reduce("own0", reducers.Append[uint64]()),
		state.Reduce("own1", reducers.Append[uint64]()),
		state.Reduce("own2", reducers.Append[uint64]()),
	}
)

// prose returns text that shares nothing with that of another seed.
func prose(seed uint64, size int) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, 0, size+13)
	for len(text) < size {
		text = strconv.AppendUint(text, random.Uint64(), 36)
	}
	return string(text[:size])
}

func (w world) write() state.Write {
	random := rand.New(rand.NewPCG(w.Seed, w.Tick))
	text := func(size int) string { return prose(random.Uint64(), 1+random.IntN(size)) }
	edit := func(old string) string {
		at := random.IntN(len(old) + 1)
		return old[:at] + text(40) + old[min(at+random.IntN(30), len(old)):]
	}
	name := strconv.Itoa(random.IntN(3))
	switch random.IntN(16) {
	case 0:
		return notes.Write([]string{text(50), text(50)})
	case 1:
		return notes.Overwrite([][]string{nil, {}, {"only"}}[random.IntN(3)])
	case 2, 3:
		message := model.User(text(100))
		message.ID = name
		return messages.Write([]model.Message{message})
	case 4:
		if len(w.Messages) > 0 {
			return messages.Write([]model.Message{reducers.RemoveMessage(w.Messages[random.IntN(len(w.Messages))].ID)})
		}
		return messages.Overwrite(nil)
	case 5:
		return files.Write(map[string]*string{name: new(text(800)), "3": nil})
	case 6, 7:
		old, _ := w.Files.Get(name)
		return files.Write(map[string]*string{name: new(edit(old))})
	case 8:
		return files.Write(map[string]*string{name: nil})
	case 9:
		return files.Overwrite(state.MapOf(map[string]string{"3": text(300)}))
	case 10, 11:
		return doc.Write(edit(w.Doc))
	case 12:
		return doc.Write(w.Doc[:min(len(w.Doc), 2000)] + w.Doc[:min(len(w.Doc), 2000)])
	case 13:
		return doc.Write("")
	default: // churn, which brings on snapshots
		return doc.Write(text(16_000))
	}
}

func newWorld(t require.TestingT, saver checkpoint.Saver, depth int, retention graph.Retention) *graph.App[world] {
	g := graph.New[world](notes, files, doc, messages, seed, tick, until, edits, private[depth])
	g.AddNode("work", func(ctx context.Context, w world) (graph.Command, error) {
		own, err := private[depth].Read(ctx)
		w.Seed += uint64(len(own)) // so that what a subgraph remembers shows in the root
		return graph.Update(tick.Write(1), w.write(), private[depth].Write([]uint64{w.Tick})), err
	})
	g.AddNode("ask", func(ctx context.Context, _ world) (graph.Command, error) {
		answer, err := graph.Interrupt[string](ctx, "Go on?")
		return graph.Update(tick.Write(1), notes.Write([]string{answer})), err
	})
	aside := graph.AddWorker(g, "aside", func(_ context.Context, n uint64) (graph.Command, error) {
		return note(fmt.Sprint("aside ", n)), nil
	})
	nodes, choices := []string{"work", "ask"}, []string{"work", "work", "work", "work", "work", "work", "ask"}
	if depth+1 < len(private) {
		g.AddSubgraph("call", newWorld(t, nil, depth+1, graph.PerCall))
		g.AddSubgraph("keeper", newWorld(t, nil, depth+1, graph.PerThread))
		nodes, choices = append(nodes, "call", "keeper"), append(choices, "call", "keeper")
	}
	for _, from := range append(nodes, graph.Start) {
		g.AddRouter(from, func(_ context.Context, w world) (graph.Command, error) {
			random := rand.New(rand.NewPCG(w.Seed+uint64(1+depth), w.Tick))
			if from != graph.Start && (w.Tick >= w.Until || (depth > 0 && random.IntN(3) == 0)) {
				return graph.Goto(graph.End), nil
			}
			next := graph.Goto(choices[random.IntN(len(choices))])
			if random.IntN(6) == 0 {
				next = next.And(aside.Send(w.Tick))
			}
			return next, nil
		})
	}
	return compile(t, g, graph.Config{Checkpointer: saver, AsSubgraph: retention, MaxConcurrency: 1})
}
