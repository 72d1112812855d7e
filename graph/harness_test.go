package graph_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// S is the state of most test graphs.
type S struct {
	Log   []string `json:"log"`
	Text  string   `json:"text"`
	Count int      `json:"count"`
}

var (
	log   = state.Reduce("log", reducers.Append[string]())
	text  = state.Value[string]("text")
	count = state.Reduce("count", reducers.Sum[int]())

	none    graph.Command
	errBoom = errors.New("boom")
)

const (
	start = graph.Start
	end   = graph.End
)

type (
	node = func(context.Context, S) (graph.Command, error)
	runs = map[string]int
)

func entry(entries ...string) state.Write { return log.Write(entries) }
func say(entries ...string) graph.Command { return graph.Update(entry(entries...)) }
func setText(value string) graph.Command  { return graph.Update(text.Write(value)) }

// words lets a test spell a list as one string.
func words(list []string) string { return strings.Join(list, " ") }

func returns(cmd graph.Command) node {
	return func(context.Context, S) (graph.Command, error) { return cmd, nil }
}

func fails(err error) node {
	return func(context.Context, S) (graph.Command, error) { return none, err }
}

// flaky fails so many times, and then does next.
func flaky(failures int32, next node) node {
	var calls atomic.Int32
	return func(ctx context.Context, s S) (graph.Command, error) {
		if calls.Add(1) <= failures {
			return none, errBoom
		}
		return next(ctx, s)
	}
}

// ask interrupts with question, and refuses the answer "bad".
func ask(ctx context.Context, question string) (string, error) {
	return graph.Interrupt(ctx, question, func(answer string) error {
		if answer == "bad" {
			return errBoom
		}
		return nil
	})
}

// asks logs "question=answer" for each question in turn.
func asks(questions ...string) node {
	return func(ctx context.Context, _ S) (cmd graph.Command, _ error) {
		for _, question := range questions {
			answer, err := ask(ctx, question)
			if err != nil {
				return none, err
			}
			cmd = cmd.And(say(question + "=" + answer))
		}
		return cmd, nil
	}
}

// idOf returns the id of the interrupt that asks question.
func idOf(t testing.TB, interrupts []stream.Interrupt, question string) string {
	t.Helper()
	for _, interrupt := range interrupts {
		if string(interrupt.Value) == `"`+question+`"` {
			return interrupt.ID
		}
	}
	require.Failf(t, "not asked", "%q is not among %q", question, questions(interrupts))
	return ""
}

func questions(interrupts []stream.Interrupt) string {
	var asked []string
	for _, interrupt := range interrupts {
		asked = append(asked, strings.Trim(string(interrupt.Value), `"`))
	}
	return words(asked)
}

func asError[E error](t testing.TB, err error) E {
	t.Helper()
	var target E
	require.ErrorAs(t, err, &target)
	return target
}

func requireIs[E error](t testing.TB, err error) {
	t.Helper()
	require.ErrorAs(t, err, new(E))
}

// tally counts named events.
type tally struct {
	mu     sync.Mutex
	counts runs
}

func (c *tally) hit(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = runs{}
	}
	c.counts[name]++
}

func (c *tally) runs() runs {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

// builder is a graph over S that counts the runs of its nodes.
type builder struct {
	*graph.StateGraph[S]
	*tally
	t testing.TB
}

func build(t testing.TB, more ...state.Channel) *builder {
	return &builder{graph.New[S](append([]state.Channel{log, text, count}, more...)...), &tally{}, t}
}

func (b *builder) node(name string, fn node, opts ...graph.NodeOption) *builder {
	b.AddNode(name, func(ctx context.Context, s S) (graph.Command, error) {
		b.hit(name)
		return fn(ctx, s)
	}, opts...)
	return b
}

// logs adds nodes that log their own names.
func (b *builder) logs(names ...string) *builder {
	for _, name := range names {
		b.node(name, returns(say(name)))
	}
	return b
}

// echo adds a worker that logs its argument.
func (b *builder) echo(name string, opts ...graph.NodeOption) graph.Worker[string] {
	return graph.AddWorker(b.StateGraph, name, func(_ context.Context, in string) (graph.Command, error) {
		b.hit(in)
		return say(in), nil
	}, opts...)
}

func (b *builder) sub(name string, child graph.Runnable, opts ...graph.NodeOption) *builder {
	b.AddSubgraph(name, child, opts...)
	return b
}

// path adds an edge from each node to the next.
func (b *builder) path(names ...string) *builder {
	for i := 1; i < len(names); i++ {
		b.AddEdge(names[i-1], names[i])
	}
	return b
}

// fan adds an edge from one node to each of the others.
func (b *builder) fan(from string, to ...string) *builder {
	for _, name := range to {
		b.AddEdge(from, name)
	}
	return b
}

// only makes fn the whole graph, as the node "n".
func (b *builder) only(fn node, opts ...graph.NodeOption) *builder {
	return b.node("n", fn, opts...).path(start, "n")
}

// around makes child the whole graph, as the node "sub".
func (b *builder) around(child graph.Runnable, opts ...graph.NodeOption) *builder {
	return b.sub("sub", child, opts...).path(start, "sub")
}

func (b *builder) compile(config ...graph.Config) *graph.App[S] {
	b.t.Helper()
	app, err := b.Compile(append(config, graph.Config{})[0])
	require.NoError(b.t, err)
	return app
}

// try runs the graph once, saving nothing.
func (b *builder) try(opts ...graph.Option) (graph.Result[S], error) {
	b.t.Helper()
	return b.compile().Invoke(b.t.Context(), none, opts...)
}

// run is try that must succeed. It returns the log.
func (b *builder) run(opts ...graph.Option) string {
	b.t.Helper()
	result, err := b.try(opts...)
	require.NoError(b.t, err)
	return words(result.State.Log)
}

// thread is the thread "t" of a graph that saves.
type thread struct {
	t     testing.TB
	app   *graph.App[S]
	saver checkpoint.Saver
}

// thread compiles the graph, with a memory saver unless config has another.
func (b *builder) thread(config ...graph.Config) *thread {
	b.t.Helper()
	c := append(config, graph.Config{})[0]
	if c.Checkpointer == nil {
		c.Checkpointer = checkpoint.NewMemory()
	}
	return &thread{b.t, b.compile(c), c.Checkpointer}
}

// restarts returns a function that closes a SQLite file and opens it again.
func restarts(t testing.TB) func() graph.Config {
	path := filepath.Join(t.TempDir(), "threads.db")
	var db *sqlite.DB
	closeDB := func() {
		if db != nil {
			require.NoError(t, db.Close())
		}
	}
	t.Cleanup(closeDB)
	return func() graph.Config {
		closeDB()
		var err error
		db, err = sqlite.Open(path, sqlite.Config{})
		require.NoError(t, err)
		return graph.Config{Checkpointer: db}
	}
}

func (th *thread) tryInvoke(input graph.Command, opts ...graph.Option) (graph.Result[S], error) {
	return th.app.Invoke(th.t.Context(), input, append(opts, graph.Thread("t"))...)
}

func (th *thread) invoke(input graph.Command, opts ...graph.Option) graph.Result[S] {
	th.t.Helper()
	result, err := th.tryInvoke(input, opts...)
	require.NoError(th.t, err)
	return result
}

func (th *thread) invokeErr(opts ...graph.Option) error {
	th.t.Helper()
	_, err := th.tryInvoke(none, opts...)
	require.Error(th.t, err)
	return err
}

func (th *thread) resume(opts ...graph.Option) graph.Result[S] {
	th.t.Helper()
	result, err := th.app.Resume(th.t.Context(), "t", opts...)
	require.NoError(th.t, err)
	return result
}

func (th *thread) resumeErr(opts ...graph.Option) error {
	th.t.Helper()
	_, err := th.app.Resume(th.t.Context(), "t", opts...)
	require.Error(th.t, err)
	return err
}

// finish resumes to the end, and returns the log, which must also be the one saved.
func (th *thread) finish(opts ...graph.Option) string {
	th.t.Helper()
	result := th.resume(opts...)
	require.False(th.t, result.Paused, "still asks: %s", questions(result.Interrupts))
	require.Equal(th.t, words(result.State.Log), th.log())
	return words(result.State.Log)
}

// answer answers the open interrupt that asks question.
func (th *thread) answer(question, answer string) graph.Option {
	th.t.Helper()
	return graph.AnswerTo(idOf(th.t, th.state().Interrupts, question), answer)
}

func (th *thread) state(opts ...graph.Option) graph.Snapshot[S] {
	th.t.Helper()
	snapshot, err := th.app.State(th.t.Context(), "t", opts...)
	require.NoError(th.t, err)
	return snapshot
}

func (th *thread) log() string { return words(th.state().State.Log) }

func (th *thread) update(cmd graph.Command, opts ...graph.Option) state.Ref {
	th.t.Helper()
	ref, err := th.app.UpdateState(th.t.Context(), "t", cmd, opts...)
	require.NoError(th.t, err)
	return ref
}

func (th *thread) history(opts ...graph.Option) []graph.Snapshot[S] {
	th.t.Helper()
	return collect(th.t, th.app.History(th.t.Context(), "t", opts...))
}

// before addresses the newest checkpoint at which exactly the given nodes are next.
func (th *thread) before(next string, opts ...graph.Option) graph.Option {
	th.t.Helper()
	for _, snapshot := range th.history(opts...) {
		if words(snapshot.Next) == next {
			return graph.At(snapshot.Ref)
		}
	}
	require.Failf(th.t, "no such checkpoint", "none has %q next", next)
	return graph.Option{}
}

func (th *thread) status() checkpoint.Status {
	th.t.Helper()
	described, err := th.saver.Thread(th.t.Context(), "t")
	require.NoError(th.t, err)
	return described.Status
}

// records returns everything that is stored, by namespace.
func (th *thread) records() map[string]checkpoint.Log {
	th.t.Helper()
	namespaces, err := th.saver.Namespaces(th.t.Context(), "t")
	require.NoError(th.t, err)
	logs := map[string]checkpoint.Log{}
	for _, namespace := range namespaces {
		logs[namespace], err = th.saver.Read(th.t.Context(), "t", namespace, checkpoint.Span{From: 1})
		require.NoError(th.t, err)
	}
	return logs
}

// refuses resumes, and returns the error, which must have left the thread as it was.
func (th *thread) refuses(opts ...graph.Option) error {
	th.t.Helper()
	records, status := th.records(), th.status()
	err := th.resumeErr(opts...)
	require.Equal(th.t, records, th.records())
	require.Equal(th.t, status, th.status())
	return err
}

func (th *thread) stream(opts ...graph.Option) []stream.Event {
	th.t.Helper()
	return collect(th.t, th.app.Stream(th.t.Context(), none, append(opts, graph.Thread("t"))...))
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func toJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}
