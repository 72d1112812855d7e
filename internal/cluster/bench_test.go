//go:build integration && unix

package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

const (
	// So few slots leave two cores mostly idle at four workers, so that the figures are
	// those of the design and not of the machine.
	benchSlots = 2
	modelDelay = 200 * time.Millisecond
	// benchPlan makes five calls of the model, and four of a tool.
	benchPlan   = "lookup a; lookup b; lookup c; lookup d"
	callsPerRun = 5
)

// BenchmarkCluster sets its own amount of work: run it with -benchtime 1x.
func BenchmarkCluster(b *testing.B) {
	fmt.Printf("The model is scripted, and takes %v a call. A run makes %d calls, and a worker has %d slots.\n", modelDelay, callsPerRun, benchSlots)
	s := startServices(b)
	var alone float64
	for _, workers := range []int{1, 2, 4} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			rate := s.deploy(b, workers, benchSlots, modelDelay).throughput(8 * workers * benchSlots)
			if workers == 1 {
				alone = rate
			}
			report(b, map[string]float64{"runs/s": rate, "x": rate / alone})
			if workers == 4 {
				assert.GreaterOrEqual(b, rate/alone, 3.5)
			}
		})
	}
	b.Run("killed", func(b *testing.B) {
		d := s.deploy(b, 3, benchSlots, modelDelay)
		var runs []string
		f := d.strike(syscall.SIGKILL, func() { runs = d.submit(3 * benchSlots) })
		d.join(runs)
		reportTakeover(b, d.takeovers(f))
	})
	// The worst case: the worker had asked for more work, so Temporal hands it the retry too.
	b.Run("frozen", func(b *testing.B) {
		d := s.deploy(b, 1, 8, modelDelay)
		f := d.strike(syscall.SIGSTOP, func() { d.submit(1) })
		time.Sleep(8 * time.Second)
		d.addWorker()
		d.awaitTakeover(f)
		reportTakeover(b, d.takeovers(f))
	})
	// With no wait for the model, the machine is the limit. This shows what a run costs.
	b.Run("saturated", func(b *testing.B) {
		const runs = 200
		d := s.deploy(b, 2, 16, 0)
		rate := d.throughput(runs)
		report(b, map[string]float64{
			"runs/s": rate, "kB-of-events/run": d.kilobytes("server_events") / runs,
			"kB-kept/run": d.kilobytes("threads", "logs", "records", "server_rows") / runs,
		})
	})
}

func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func reportTakeover(b *testing.B, waits []time.Duration) {
	report(b, map[string]float64{"s/takeover": slices.Max(waits).Seconds()})
	assert.Less(b, slices.Max(waits), 15*time.Second)
}

// submit starts runs, each on a thread of its own, and returns their paths.
func (d *deployment) submit(count int) (runs []string) {
	for n := range count {
		thread := fmt.Sprint("/threads/t", n, "/runs")
		run := d.OK("POST "+thread, servertest.Say(benchPlan, "assistant_id", "reviewer", "if_not_exists", "create"))
		runs = append(runs, thread+"/"+at(run, "run_id").(string))
	}
	return runs
}

func (d *deployment) join(runs []string) {
	for _, run := range runs {
		d.OK("GET "+run+"/join", nil)
		require.Equal(d.T, "success", at(d.OK("GET "+run, nil), "status"))
	}
}

// throughput returns the runs a second, from the model's calls less the first and last
// tenth, when not all slots are in use.
func (d *deployment) throughput(runs int) float64 {
	d.join(d.submit(runs))
	var calls []time.Time
	for _, e := range d.ledger() {
		if strings.Contains(e.Task, "turn") {
			calls = append(calls, e.Began)
		}
	}
	require.Len(d.T, calls, runs*callsPerRun)
	slices.SortFunc(calls, time.Time.Compare)
	from, to := len(calls)/10, len(calls)*9/10
	return float64(to-from) / callsPerRun / calls[to].Sub(calls[from]).Seconds()
}

// kilobytes returns the size of tables on disk, with their indexes and dead rows.
func (d *deployment) kilobytes(tables ...string) (size float64) {
	ctx := d.T.Context()
	conn, err := pgx.Connect(ctx, d.role.Database)
	require.NoError(d.T, err)
	defer conn.Close(ctx)
	require.NoError(d.T, conn.QueryRow(ctx, `SELECT sum(pg_total_relation_size('deepstep.' || name)) / 1000 FROM unnest($1::text[]) name`, tables).Scan(&size))
	return size
}
