//go:build unix

package filetools_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// cpuTime is what this process and its finished children have used.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// stopwatch adds up the time that some work takes, on the clock and on processors.
type stopwatch struct{ clock, cpu time.Duration }

func (s *stopwatch) time(b *testing.B, work func()) {
	start, cpu := time.Now(), cpuTime(b)
	work()
	s.clock += time.Since(start)
	s.cpu += cpuTime(b) - cpu
}

// BenchmarkGrepGoSource takes turns with the system's grep, so that both meet the same load.
func BenchmarkGrepGoSource(b *testing.B) {
	src := goSource(b)
	for name, pattern := range map[string]string{"some": "sync.Mutex", "many": "err != nil", "rare": "GOEXPERIMENT", "unicode": "世界"} {
		b.Run(name, func(b *testing.B) {
			s := newSession(b.Context(), b, openDir(b, src), 1<<30)
			var ours, system stopwatch
			for b.Loop() {
				ours.time(b, func() { s.call("grep", everyLine(pattern)) })
				system.time(b, func() { systemGrep(b, src, "-rnF", pattern) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.cpu.Seconds()*1000/float64(b.N), "cpu-ms")
			b.ReportMetric(system.cpu.Seconds()*1000/float64(b.N), "system-cpu-ms")
			b.ReportMetric(ours.cpu.Seconds()/system.cpu.Seconds(), "cpu-ratio")
			b.ReportMetric(ours.clock.Seconds()/system.clock.Seconds(), "clock-ratio")
		})
	}
}

// BenchmarkLargeFile shows in B/op, which bounds the peak, that memory does not grow
// with the file.
func BenchmarkLargeFile(b *testing.B) {
	line := strings.Repeat("x", 63)
	for _, file := range []struct {
		name, line string
		mebibytes  int
	}{{"1MiB", line + "\n", 1}, {"1GiB", line + "\n", 1 << 10}, {"1GiB-one-line", line + " ", 1 << 10}} {
		b.Run(file.name, func(b *testing.B) {
			root := b.TempDir()
			fill(b, filepath.Join(root, "f"), strings.Repeat(file.line, 1<<14), file.mebibytes)
			s := newSession(b.Context(), b, openDir(b, root), 0)
			lines := strings.Count(file.line, "\n") << 14 * file.mebibytes
			for name, work := range map[string]func(){
				"read":     func() { s.call("read_file", args{"file_path": "f", "offset": max(lines-100, 0)}) },
				"grep":     func() { s.call("grep", args{"pattern": "needle", "path": "f", "output_mode": "content"}) },
				"grep-all": func() { s.call("grep", args{"pattern": "x", "path": "f", "output_mode": "count"}) },
				"edit":     func() { s.fail("edit_file", args{"file_path": "f", "old_string": "needle", "new_string": ""}) },
			} {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					var watch stopwatch
					for b.Loop() {
						watch.time(b, work)
					}
					b.ReportMetric(watch.cpu.Seconds()*1000/float64(b.N), "cpu-ms")
				})
			}
		})
	}
}

func fill(b *testing.B, path, text string, times int) {
	file, err := os.Create(path)
	require.NoError(b, err)
	for range times {
		_, err := file.WriteString(text)
		require.NoError(b, err)
	}
	require.NoError(b, file.Close())
}
