//go:build integration && unix

package cluster_test

import (
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
)

const (
	threads = 200
	atOnce  = 60
)

func TestCluster(t *testing.T) {
	s := startServices(t)
	d := s.deploy(t, 3, 16, 500*time.Millisecond)
	want := undisturbed(t)

	load := newCrowd(d.Client)
	load.add(70)
	d.killServer()
	d.addServer()
	load.add(30)
	require.NoError(t, s.postgres.Crash())
	require.NoError(t, s.postgres.Resume())
	more := func() { load.add(25) }
	frozen := d.strike(syscall.SIGSTOP, more)
	first := d.strike(syscall.SIGKILL, more)
	d.addWorker()
	second := d.strike(syscall.SIGKILL, more)
	d.addWorker()
	d.awaitTakeover(frozen)
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	clients := load.finish()

	rejoins := 0
	var saved []string
	for n, c := range clients {
		require.Equal(t, want[n].story, c.story, c.thread)
		rejoins, saved = rejoins+c.rejoins, append(saved, c.marks...)
	}
	assert.Positive(t, rejoins, "no stream was broken")
	tasks := checkExecutions(t, d.ledger(), saved)
	t.Logf("%d threads, %d streams rejoined, %d calls of the scripted model and tools, %d repeated since they were not saved", threads, rejoins, tasks, len(d.ledger())-tasks)
	for name, f := range map[string]fault{"the first kill": first, "the freeze": frozen, "the second kill": second} {
		waits := d.takeovers(f)
		t.Logf("after %s, runs went on elsewhere in %v", name, waits)
		// The benchmark holds the real target.
		assert.Less(t, slices.Max(append(waits, 0)), 3*time.Minute)
	}

	t.Run("LangGraph's clients", func(t *testing.T) {
		out, err := exec.CommandContext(t.Context(), "../../compat/run.sh", "clients", d.URL).CombinedOutput()
		require.NoError(t, err, "%s", out)
	})
}

// undisturbed holds the conversations with one server that executes its own runs.
func undisturbed(t *testing.T) []*client {
	db := servertest.Open(t, "")
	w := &witness{Saver: db, out: io.Discard}
	agent, err := w.agent(t.Context())
	require.NoError(t, err)
	alone := servertest.Start(t, server.Config{Graphs: map[string]graph.Runnable{"reviewer": agent}, Checkpointer: w, Tables: sqlitetables.New(db)})
	defer alone.Stop()
	clients := newCrowd(alone).finish()
	for _, c := range clients {
		require.Equal(t, []string{"success", "success", "idle"}, c.Statuses)
		require.Contains(t, c.Updates[0], "__interrupt__ ")
		require.Len(t, c.Files, 1)
	}
	return clients
}

// checkExecutions requires that each task has one saved result, and did not run after the
// execution that gave it. It returns the number of tasks.
func checkExecutions(t *testing.T, ledger []execution, saved []string) int {
	slices.Sort(saved)
	tasks := map[string][]execution{}
	for _, e := range ledger {
		tasks[e.Task] = append(tasks[e.Task], e)
	}
	for task, executions := range tasks {
		slices.SortFunc(executions, func(a, b execution) int { return a.Cleared.Compare(b.Cleared) })
		for i, e := range executions {
			_, isSaved := slices.BinarySearch(saved, e.Mark)
			assert.Equal(t, i == len(executions)-1, isSaved, "only the last execution of %s may be saved: %+v", task, executions)
		}
	}
	return len(tasks)
}

// crowd holds the conversations, atOnce at a time.
type crowd struct {
	server  *servertest.Client
	clients []*client
	started int
	places  chan struct{}
	talking sync.WaitGroup
}

func newCrowd(server *servertest.Client) *crowd {
	c := &crowd{server: server, clients: make([]*client, threads), places: make(chan struct{}, atOnce)}
	server.T.Cleanup(c.talking.Wait)
	return c
}

// add returns when the last of so many more conversations has begun.
func (c *crowd) add(count int) {
	for range count {
		c.places <- struct{}{}
		n := c.started
		c.started++
		c.talking.Go(func() {
			defer func() { <-c.places }()
			c.clients[n] = converse(c.server, n)
		})
	}
}

func (c *crowd) finish() []*client {
	c.add(threads - c.started)
	c.talking.Wait()
	require.NotContains(c.server.T, c.clients, (*client)(nil), "a conversation broke off")
	return c.clients
}
