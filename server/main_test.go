package server_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/stream"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("DEEPSTEP_API_KEY")
	if path := os.Getenv(childVariable); path != "" {
		panic(serveAsChild(path))
	}
	goleak.VerifyTestMain(m)
}

type object = servertest.Object

var (
	at = servertest.At

	order   = state.Value[string]("order")
	entries = state.Reduce("entries", reducers.Append[string]())
	caller  = state.Value[server.Run]("caller")
)

type ledger struct {
	Order string `json:"order"`
}

// newLedger returns a graph whose nodes "open" and "close" each add an entry. The first
// word of the order says what "close" does before that.
func newLedger(block func(ctx context.Context, order string) error) (*graph.App[ledger], error) {
	g := graph.New[ledger](order, entries, caller)
	g.AddNode("open", func(_ context.Context, s ledger) (graph.Command, error) {
		return graph.Update(entries.Write([]string{"open " + s.Order})), nil
	})
	g.AddNode("close", func(ctx context.Context, s ledger) (_ graph.Command, err error) {
		switch verb, _, _ := strings.Cut(s.Order, " "); verb {
		case "block":
			err = block(ctx, s.Order)
		case "ask":
			s.Order, err = graph.Interrupt[string](ctx, "What?")
		case "fail":
			err = errors.New("told to fail")
		case "flood", "drip":
			for range floodEvents {
				stream.Emit(ctx, strings.Repeat("x", map[string]int{"flood": 128 << 10, "drip": 1}[verb]))
			}
		case "who":
			run, _ := graph.RunContextOf[server.Run](ctx)
			err = graph.Write(ctx, caller.Write(run))
		}
		return graph.Update(entries.Write([]string{"close " + s.Order})), err
	})
	g.AddEdge(graph.Start, "open")
	g.AddEdge("open", "close")
	return g.Compile(graph.Config{})
}

// floodEvents are together more than the buffers of a connection hold.
const floodEvents = 64

// fixture is a server of the ledger.
type fixture struct {
	*servertest.Client
	// blocked receives the order of each run that blocks, and a send on proceed lets one go.
	blocked chan string
	proceed chan struct{}
}

func serve(t testing.TB, config server.Config) fixture {
	t.Helper()
	f := fixture{blocked: make(chan string, 100), proceed: make(chan struct{})}
	app, err := newLedger(func(ctx context.Context, order string) error {
		f.blocked <- order
		select {
		case <-f.proceed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	require.NoError(t, err)
	if config.Graphs == nil {
		config.Graphs = map[string]graph.Runnable{}
	}
	config.Graphs["ledger"], config.Store = app, store.NewMemory(store.Config{})
	f.Client = servertest.Start(t, config)
	return f
}

// onFile returns the config for a database that several servers open.
func onFile(t testing.TB, path string) server.Config {
	db := servertest.Open(t, path)
	return server.Config{Checkpointer: db, Tables: sqlite.New(db)}
}

// do returns the body of a run of the ledger. More holds fields, as name and value in turn.
func do(order string, more ...any) object {
	return servertest.Say("", append([]any{"assistant_id", "ledger", "input", object{"order": order}}, more...)...)
}

func answer(text any, more ...any) object {
	return do("", append([]any{"input", nil, "command", object{"resume": text}}, more...)...)
}

// start returns the path of a new background run.
func (f fixture) start(thread string, body object) string {
	f.T.Helper()
	run := f.OK("POST "+thread+"/runs", body)
	return "/threads/" + at(run, "thread_id").(string) + "/runs/" + at(run, "run_id").(string)
}

// block starts a run, and returns its path once it has blocked.
func (f fixture) block(thread string) string {
	f.T.Helper()
	run := f.start(thread, do("block"))
	require.Equal(f.T, "block", <-f.blocked)
	return run
}

func (f fixture) status(path string) any { return at(f.OK("GET "+path, nil), "status") }

// entries returns those of a thread, joined.
func (f fixture) entries(thread string) string {
	f.T.Helper()
	return joined(at(f.OK("GET "+thread+"/state", nil), "values", "entries"))
}

// joined returns what the path leads to in each item of a list, with commas between.
func joined(list any, path ...any) string {
	items, _ := list.([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = at(item, path...).(string)
	}
	return strings.Join(texts, ", ")
}

func idOf(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// until polls for work that the server does on a timer, and gives no signal of.
func until(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(25 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "it has not happened in a minute")
	}
}
