package work

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

// Metric names a figure of a run.
type Metric string

// The figures that workers report. Times are in seconds and sizes in bytes.
const (
	Wall       Metric = "wall"
	CPU        Metric = "cpu"
	Allocs     Metric = "allocs"
	Peak       Metric = "peak" // the process's most resident memory so far
	Rise       Metric = "rise" // how far Peak has risen since the process started
	FileBytes  Metric = "file_bytes"
	JSONBytes  Metric = "json_bytes"
	HeldBytes  Metric = "held_bytes"
	Goroutines Metric = "goroutines"
)

// Sample holds the figures of one run.
type Sample map[Metric]float64

// Trial is one run of a workload.
type Trial struct {
	Size int
	// Dir outlives the process, so a later workload can read what this one left.
	Dir    string
	Sample Sample
}

var _, peakAtStart = usage()

// Time runs fn and adds its cost to the sample. In a CPU profile, fn carries the
// tag "timed", which tells it from the preparation and checking around it.
//
// No collection is forced first: a short run would then never pay for its garbage.
func (t *Trial) Time(fn func() error) (err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	pprof.Do(context.Background(), pprof.Labels("phase", "timed"), func(context.Context) {
		startCPU, _ := usage()
		start := time.Now()
		err = fn()
		t.Sample[Wall] += time.Since(start).Seconds()
		cpu, peak := usage()
		t.Sample[CPU] += (cpu - startCPU).Seconds()
		t.Sample[Peak], t.Sample[Rise] = peak, peak-peakAtStart
	})
	runtime.ReadMemStats(&after)
	t.Sample[Allocs] += float64(after.Mallocs - before.Mallocs)
	return err
}

// NewFile returns a path in Dir, having removed what an earlier run left there.
func (t *Trial) NewFile(name string) (string, error) {
	path := filepath.Join(t.Dir, name)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return path, nil
}

func usage() (cpu time.Duration, peakBytes float64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only on bad arguments
	return spent(&u)
}

// UsageOf returns the CPU time and the peak resident size of a process that has ended.
func UsageOf(p *os.ProcessState) (cpu time.Duration, peakBytes float64) {
	return spent(p.SysUsage().(*syscall.Rusage))
}

func spent(u *syscall.Rusage) (cpu time.Duration, peakBytes float64) {
	peakBytes = float64(u.Maxrss)
	if runtime.GOOS != "darwin" {
		peakBytes *= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakBytes
}
