package main

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/bench/internal/work/worktest"
)

// prepare writes the file that the named workload reads, if it reads one.
func prepare(tb testing.TB, name string, size int, dir string) {
	if writer, ok := work.Writers[name]; ok {
		_, err := workloads[writer].Measure(tb.Context(), size, dir)
		require.NoError(tb, err)
	}
}

func TestWorkloads(t *testing.T) {
	for name, workload := range workloads {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			prepare(t, name, worktest.Size, dir)
			prepare(t, name, worktest.Size-1, dir)
			worktest.Check(t, workload, dir)
		})
	}
}

// sizes returns the sizes at which the suite runs the named workload.
func sizes(name string) []int {
	switch name {
	case "loop", "loop-stream", "loop-sqlite":
		return []int{1000, 5000, 9999}
	case "agent", "agent-stream", "agent-sqlite", "load", "harness", "harness-stream":
		return []int{500, 1000, 4999}
	case "deep", "deep-stream", "deep-sqlite":
		return []int{10, 100}
	case "fill", "stored":
		return []int{10_000, 100_000}
	case "threads":
		return []int{1000}
	}
	return []int{1000, 10_000}
}

func BenchmarkWorkload(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		b.Run(name, func(b *testing.B) {
			for _, size := range sizes(name) {
				b.Run(strconv.Itoa(size), func(b *testing.B) { benchmark(b, name, size) })
			}
		})
	}
}

// benchmark reports only the timed part of each run, as the suite does.
func benchmark(b *testing.B, name string, size int) {
	dir := b.TempDir()
	prepare(b, name, size, dir)
	var seconds, allocs float64
	for b.Loop() {
		sample, err := workloads[name].Measure(b.Context(), size, dir)
		require.NoError(b, err)
		seconds += sample[work.Wall]
		allocs += sample[work.Allocs]
	}
	b.ReportMetric(seconds*1e9/float64(b.N), "ns/op")
	b.ReportMetric(seconds*1e9/float64(b.N*size), "ns/unit")
	b.ReportMetric(allocs/float64(b.N*size), "allocs/unit")
}
