//go:build integration && unix

package cluster_test

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// fault is a worker's end, or its freeze, in the middle of a tool's call.
type fault struct {
	*process
	call execution
	at   time.Time
}

// strike signals the next worker to call lookup, which load must bring about.
func (d *deployment) strike(signal syscall.Signal, load func()) fault {
	armed := time.Now()
	require.NoError(d.T, os.WriteFile(d.role.Trap, nil, 0o600))
	load()
	call := d.await("no worker was trapped", func(e execution) bool { return e.Trapped && e.Began.After(armed) })
	f := fault{d.processes[call.Worker], call, time.Now()}
	require.NoError(d.T, f.Process.Signal(signal))
	return f
}

func (d *deployment) awaitTakeover(f fault) {
	d.await("no worker took over from "+f.name, func(e execution) bool { return e.Task == f.call.Task && e.Mark != f.call.Mark })
}

// takeovers returns, in rising order, how long after f each of its worker's runs made a call on another.
func (d *deployment) takeovers(f fault) (waits []time.Duration) {
	ledger, held := slices.Clone(d.ledger()), map[string]bool{}
	slices.SortFunc(ledger, func(a, b execution) int { return a.Began.Compare(b.Began) })
	for _, e := range ledger {
		if e.Began.Before(f.at) {
			held[e.Run] = e.Worker == f.name
		} else if held[e.Run] && e.Worker != f.name {
			held[e.Run], waits = false, append(waits, e.Began.Sub(f.at).Round(100*time.Millisecond))
		}
	}
	return waits
}
