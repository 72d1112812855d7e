//go:build cgo && unix

package crashtest

import (
	"flag"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the graphs and the faults")
	kills      = flag.Int("kills", 10, "how many kills must hit a live run")
	exhaustive = flag.Bool("exhaustive", false, "put a fault at every point, not at a sample")
)

func TestMain(m *testing.M) {
	if orders := os.Getenv(ordersVariable); orders != "" {
		serve(orders)
		return
	}
	goleak.VerifyTestMain(m)
}

// rounds is how many workloads meet each kind of fault.
func rounds() int {
	if *exhaustive {
		return 27
	}
	return 3
}

// dice returns the random numbers of a test, which depend on its name and the seed.
func dice(t *testing.T) *rand.Rand { return rand.New(rand.NewPCG(*seed, digest(t.Name()))) }

// together runs a subtest for each of n workloads, all at once. They mostly wait
// for leases to lapse, so t.Parallel's limit of one to a core does not suit them.
func together(t *testing.T, first, n int, test func(*testing.T, workload)) {
	var running sync.WaitGroup
	for i := range n {
		w := nthWorkload(first + i)
		running.Go(func() { t.Run(w.String(), func(t *testing.T) { test(t, w) }) })
	}
	running.Wait()
}
