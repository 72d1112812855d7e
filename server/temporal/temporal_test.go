//go:build integration

package temporal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/temporal"
)

func TestAThreadsRunsKeepTheirOrderAcrossQueues(t *testing.T) {
	d := deploy(t)
	thread := d.Thread()
	d.start(thread, body("1", "after_seconds", 1))
	d.start(thread, body("2", "assistant_id", "vision"))
	skipped, _ := d.start(thread, body("3"))
	last, _ := d.start(thread, body("4"))
	d.OK("POST "+skipped+"/cancel", nil)
	d.work("gpu")
	d.work("cpu")
	require.Equal(t, "success", d.join(last))
	assert.Equal(t, "1@cpu 2@gpu 4@cpu", d.done(thread))
}

func TestAPausedThreadHoldsNoWorkerAndNoWorkflow(t *testing.T) {
	d := deploy(t)
	d.work("a")
	paused, other := d.Thread(), d.Thread()
	_, workflow := d.start(paused, body("ask"))
	require.NoError(t, shared.GetWorkflow(t.Context(), workflow, "").Get(t.Context(), nil))
	assert.Equal(t, "interrupted", at(d.OK("GET "+paused, nil), "status"))

	d.OK("POST "+other+"/runs/wait", body("other"))
	d.OK("POST "+paused+"/runs/wait", body("", "input", nil, "command", object{"resume": "yes"}))
	assert.Equal(t, "other@a yes@a", d.done(other)+" "+d.done(paused))
}

func TestTheHistoryOfALongRunIsShortAndHoldsIdsOnly(t *testing.T) {
	d := deploy(t)
	d.work("a")
	thread := d.Thread()
	// Otherwise each step would wait for the disk twice, of which Temporal sees nothing.
	_, workflow := d.start(thread, body("loop", "durability", "exit"))
	require.NoError(t, shared.GetWorkflow(t.Context(), workflow, "").Get(t.Context(), nil))
	assert.EqualValues(t, 9998, at(d.OK("GET "+thread+"/state", nil), "values", "steps"))

	events, size := 0, 0
	for history := shared.GetWorkflowHistory(t.Context(), workflow, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); events++ {
		event, err := history.Next()
		require.NoError(t, err)
		assert.NotContains(t, event.String(), "loop")
		size += event.Size()
	}
	t.Logf("%d events, %d bytes", events, size)
	assert.Less(t, events, 20) // 11, and more if a slow machine misses a deadline
	assert.Less(t, size, 8<<10)
}

func TestCancelling(t *testing.T) {
	d := deploy(t)
	stop := d.work("a")
	for _, cancel := range []func(run, workflow string){
		func(run, _ string) { d.OK("POST "+run+"/cancel", nil) },
		func(_, workflow string) { require.NoError(t, shared.CancelWorkflow(t.Context(), workflow, "")) },
		func(run, _ string) {
			stop()
			d.OK("POST "+run+"/cancel", nil)
			d.work("b")
		},
	} {
		thread := d.Thread()
		run, workflow := d.start(thread, body("block a"))
		next, _ := d.start(thread, body("next"))
		<-d.blocked
		cancel(run, workflow)
		assert.Equal(t, "interrupted", d.join(run))
		assert.Equal(t, "success", d.join(next))
	}
}

func TestAStoppedWorkersRunContinuesOnAnother(t *testing.T) {
	d := deploy(t)
	stop := d.work("a")
	thread := d.Thread()
	run, _ := d.start(thread, body("block a"))
	<-d.blocked
	stop()
	d.work("b")
	require.Equal(t, "success", d.join(run))
	assert.Equal(t, "block a@b", d.done(thread))
}

func TestCronsFireWithNoServerRunning(t *testing.T) {
	d := deploy(t)
	thread := d.Thread()
	d.OK("POST "+thread+"/runs/crons", body("tick", "assistant_id", "vision", "schedule", "@every 1s"))
	d.Stop()
	d.work("gpu")

	for range 3 {
		assert.Equal(t, "gpu", <-d.ticked)
	}
}

func TestMistakesInTheConfig(t *testing.T) {
	d := deploy(t)
	for want, workers := range map[string]server.Workers{
		"has no client":        temporal.New(nil, temporal.Config{}),
		`sends "visoin"`:       temporal.New(shared, temporal.Config{Queues: map[string]string{"visoin": "gpu"}}),
		"where no run is sent": temporal.New(shared, temporal.Config{Takes: "gpu"}),
	} {
		config := d.config
		config.Workers = workers
		_, err := server.New(config)
		assert.ErrorContains(t, err, want)
	}
	_, err := server.New(server.Config{Graphs: d.config.Graphs, Workers: d.config.Workers})
	assert.ErrorContains(t, err, "in memory")

	alone, err := server.New(server.Config{Graphs: d.config.Graphs})
	require.NoError(t, err)
	assert.ErrorContains(t, alone.Work(t.Context()), "set Config.Workers")
}
