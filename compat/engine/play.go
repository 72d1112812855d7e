package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

const thread = "t"

// player makes a scenario's calls on Deepstep.
type player struct {
	app     *graph.App[view]
	current call
	// head and refs are the thread as the last call left it.
	head graph.Snapshot[view]
	refs []state.Ref

	mu       sync.Mutex
	runs     []string
	failures atomic.Int32
}

// perform makes all of a scenario's calls on a new thread.
func perform(ctx context.Context, s scenario) (p *player, trace []observation, err error) {
	p = &player{}
	if p.app, err = p.build(s.Graph); err != nil {
		return nil, nil, err
	}
	for _, c := range s.Calls {
		seen, err := p.play(ctx, c)
		if err != nil {
			return nil, nil, err
		}
		trace = append(trace, seen)
	}
	return p, trace, nil
}

// maxRuns bounds a call, since a random loop need not end.
const maxRuns = 300

var errTooLong = errors.New("the call ran too many nodes")

func (p *player) ran(what string, m mark) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs = append(p.runs, fmt.Sprintf("%s %s %d", what, m.name, m.seed)); len(p.runs) > maxRuns {
		return errTooLong
	}
	return nil
}

// play makes one call. Its error is for a thread that cannot be read afterwards.
func (p *player) play(ctx context.Context, c call) (seen observation, err error) {
	p.current, p.runs = c, nil
	cmd := graph.Update(mark{name: "caller", seed: c.Seed}.writes(c.Writes, false)...).Goto(c.Goto...)
	opts := p.options(c)
	if c.amends() {
		opts = append(opts, graph.With(cmd))
	}
	switch {
	case c.Kind == update:
		_, err = p.app.UpdateState(ctx, thread, cmd, opts...)
	case c.Kind == input && c.Stream:
		seen.Events, err = collect(p.app.Stream(ctx, cmd, opts...))
	case c.Kind == input:
		seen.Result, err = resultOf(p.app.Invoke(ctx, cmd, opts...))
	case c.Stream:
		seen.Events, err = collect(p.app.StreamResume(ctx, thread, opts...))
	default:
		seen.Result, err = resultOf(p.app.Resume(ctx, thread, opts...))
	}
	seen.Error, seen.Runs, seen.failures = classify(err), p.runs, int(p.failures.Swap(0))
	if p.head, err = p.app.State(ctx, thread, graph.Subgraphs()); err != nil {
		return seen, err
	}
	seen.State = snapshotOf(p.head)
	seen.conflicted = slices.ContainsFunc(p.head.Tasks, func(t graph.Task[view]) bool {
		return t.Error != "" && !strings.Contains(t.Error, errPlanned.Error())
	})
	seen.History, err = p.history(ctx)
	return seen, err
}

func (p *player) options(c call) (opts []graph.Option) {
	add := func(wanted bool, more ...graph.Option) {
		if wanted {
			opts = append(opts, more...)
		}
	}
	add(c.Kind == input, graph.Thread(thread))
	add(c.Stream, graph.Subgraphs(), graph.Modes(stream.Values, stream.Updates, stream.Custom, stream.Tasks, stream.Checkpoints))
	add(c.As != "", graph.AsNode(c.As))
	add(c.Limit > 0, graph.RecursionLimit(c.Limit))
	add(c.Durability != "", graph.Durability(graph.SaveMode(c.Durability)))
	add(len(c.Before) > 0, graph.PauseBefore(c.Before...))
	add(len(c.After) > 0, graph.PauseAfter(c.After...))
	if 0 < c.At && c.At <= len(p.refs) {
		opts = append(opts, graph.At(p.refs[c.At-1]))
	}
	for _, t := range p.head.Tasks {
		if t.Name == c.Inside && len(t.Children) > 0 {
			opts = append(opts, graph.At(t.Children[0]))
		}
	}
	for i, question := range questionsOf(p.head.Interrupts) {
		answer, ok := c.Answers[question]
		add(ok && c.Bare, graph.Answer(answer))
		add(ok && !c.Bare, graph.AnswerTo(p.head.Interrupts[i].ID, answer))
	}
	return opts
}

func (p *player) history(ctx context.Context) (all []saved, _ error) {
	var snapshots []graph.Snapshot[view]
	for s, err := range p.app.History(ctx, thread) {
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, s)
	}
	p.refs = nil
	for _, s := range slices.Backward(snapshots) {
		p.refs = append(p.refs, s.Ref)
		all = append(all, saved{
			Step:   s.Metadata.Step,
			Source: string(s.Metadata.Source),
			Parent: slices.Index(p.refs, s.Parent) + 1,
			Values: valuesOf(s.Values),
			Next:   s.Next,
		})
	}
	return all, nil
}

func classify(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, errPlanned) && !errors.Is(err, errStuck):
		return failure
	case errors.As(err, new(*graph.ConflictError)):
		return conflict
	case errors.As(err, new(*graph.RecursionError)):
		return recursion
	case strings.Contains(err.Error(), "ambiguous"):
		return ambiguous
	}
	return err.Error()
}

func resultOf(r graph.Result[view], err error) (*result, error) {
	if err != nil {
		return nil, err
	}
	return &result{Values: valuesOf(r.Values), Questions: questionsOf(r.Interrupts)}, nil
}

func questionsOf(interrupts []stream.Interrupt) (all []string) {
	for _, i := range interrupts {
		all = append(all, strings.Trim(string(i.Value), `"`))
	}
	return all
}

func snapshotOf(s graph.Snapshot[view]) snapshot {
	out := snapshot{Step: s.Metadata.Step, Values: valuesOf(s.Values), Next: s.Next}
	for _, t := range s.Tasks {
		shown := task{Name: t.Name, Done: t.Done, Failed: t.Error != "", Questions: questionsOf(t.Interrupts)}
		if len(t.Snapshots) > 0 {
			shown.Child = new(snapshotOf(t.Snapshots[0]))
		}
		out.Tasks = append(out.Tasks, shown)
	}
	return out
}

func collect(events iter.Seq2[stream.Event, error]) (all []event, _ error) {
	g := gate{open: map[string]int{}}
	for e, err := range events {
		if err != nil {
			return all, err
		}
		g.follow(e)
		out := event{Namespace: e.Namespace, Mode: string(e.Mode)}
		switch data := e.Data.(type) {
		case stream.State:
			out.Data, out.Questions = valuesOf(data.Values), questionsOf(data.Interrupts)
		case stream.Update:
			out.Node, out.Data, out.Cached = data.Node, data.Writes, data.Cached
		case stream.Pause:
			out.Node, out.Questions = interrupt, questionsOf(data.Interrupts)
		case stream.Checkpoint:
			out.Mode = "step"
		case string:
			out.Data = data
		default:
			continue
		}
		all = append(all, out)
	}
	return all, nil
}
