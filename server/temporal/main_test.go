//go:build integration

package temporal_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/internal/temporaltest"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/server/temporal"
	"github.com/deepstep-go/deepstep/state"
)

var shared client.Client

func TestMain(m *testing.M) {
	_ = os.Unsetenv("DEEPSTEP_API_KEY")
	dev, err := temporaltest.Start(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	shared = dev.Client()
	code := m.Run()
	shared.Close()
	if err := dev.Stop(); err != nil {
		log.Fatal(err)
	}
	if err := goleak.Find(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

type object = servertest.Object

var (
	at    = servertest.At
	order = state.Value[string]("order")
	done  = state.Reduce("done", reducers.Append[string]())
	steps = state.Reduce("steps", reducers.Sum[int]())
)

type job struct {
	Order string `json:"order"`
	Steps int    `json:"steps"`
}

// deployment is one server. Its two graphs do as their order says, and then note the
// order with the name of the worker.
type deployment struct {
	*servertest.Client
	config server.Config
	queues temporal.Config
	// These receive the name of the worker.
	blocked, ticked chan string
}

type workerName struct{}

func deploy(t *testing.T) *deployment {
	t.Parallel()
	d := &deployment{
		blocked: make(chan string, 10), ticked: make(chan string, 1000),
		queues: temporal.Config{Queue: t.Name(), Queues: map[string]string{"vision": t.Name() + "-gpu"}},
	}
	g := graph.New[job](order, done, steps)
	g.AddNode("do", d.do)
	g.AddEdge(graph.Start, "do")
	app, err := g.Compile(graph.Config{})
	require.NoError(t, err)
	db := servertest.Open(t, "")
	d.config = server.Config{
		Graphs: map[string]graph.Runnable{"plain": app, "vision": app}, Checkpointer: db, Tables: sqlite.New(db),
		Workers: temporal.New(shared, d.queues), Limits: server.Limits{Running: 1, Drain: time.Millisecond},
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	d.Client = servertest.Start(t, d.config)
	return d
}

func (d *deployment) do(ctx context.Context, j job) (_ graph.Command, err error) {
	worker := ctx.Value(workerName{}).(string)
	switch j.Order {
	case "block " + worker:
		d.blocked <- worker
		<-ctx.Done()
		err = ctx.Err()
	case "tick":
		d.ticked <- worker
	case "ask":
		j.Order, err = graph.Interrupt[string](ctx, "What?")
	case "loop":
		if j.Steps < 9998 {
			return graph.Update(steps.Write(1)).Goto("do"), nil
		}
	}
	return graph.Update(done.Write([]string{j.Order + "@" + worker})), err
}

// work starts a worker with one slot. The one called gpu takes from the queue of "vision".
func (d *deployment) work(name string) (stop func()) {
	config, queues := d.config, d.queues
	if name == "gpu" {
		queues.Takes = queues.Queues["vision"]
	}
	config.Workers = temporal.New(shared, queues)
	worker, err := server.New(config)
	require.NoError(d.T, err)
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), workerName{}, name))
	ended := make(chan error, 1)
	go func() { ended <- worker.Work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(d.T, <-ended)
	})
	d.T.Cleanup(stop)
	return stop
}

// body returns that of a run. More holds fields, as name and value in turn.
func body(order string, more ...any) object {
	return servertest.Say("", append([]any{"assistant_id", "plain", "input", object{"order": order}}, more...)...)
}

// start returns the path of a new background run, and the id of its workflow.
func (d *deployment) start(thread string, body object) (run, workflow string) {
	id := at(d.OK("POST "+thread+"/runs", body), "run_id").(string)
	return thread + "/runs/" + id, "deepstep/run/" + id
}

// join waits for a run, and returns its status.
func (d *deployment) join(run string) any {
	d.OK("GET "+run+"/join", nil)
	return at(d.OK("GET "+run, nil), "status")
}

func (d *deployment) done(thread string) string {
	list, _ := at(d.OK("GET "+thread+"/state", nil), "values", "done").([]any)
	var entries []string
	for _, entry := range list {
		entries = append(entries, entry.(string))
	}
	return strings.Join(entries, " ")
}
