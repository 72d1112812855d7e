package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

const (
	// interpretedRepeat gives a just-in-time compiler a few runs to warm up on.
	interpretedRepeat = 1500 * time.Millisecond
	// patience ends a worker that hangs, or has turned quadratic.
	patience = 3 * time.Minute
)

// pace says how often each run gets a process, and how long it repeats there.
type pace struct {
	rounds int
	repeat time.Duration
}

// outcome holds a sample for each process that did a run, or why one failed.
type outcome struct {
	samples []work.Sample
	err     error
}

type results map[run]outcome

func (rs results) median(f figure) (float64, error) {
	o := rs[f.run]
	if o.err != nil {
		return 0, o.err
	}
	if _, ok := o.samples[0][f.metric]; !ok {
		return 0, fmt.Errorf("%s did not report %s", f.run, f.metric)
	}
	return max(median(o.samples, f.metric)/float64(max(f.units, 1)), f.floor), nil
}

func median(samples []work.Sample, metric work.Metric) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = sample[metric]
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// measure interleaves the runs in rounds, so that a noisy spell falls on
// every worker alike. A run that fails spoils only its own rows.
func measure(ctx context.Context, rows []row, p pace) (results, error) {
	runs := runsOf(rows)
	targeted := runsOf(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.target == none }))
	commands, err := installAll(ctx, runs)
	if err != nil {
		return nil, err
	}
	// The system's temporary directory may be in memory, where a sync is free.
	dir, err := os.MkdirTemp(cacheDir, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	s := session{commands: commands, dir: dir, pace: p, results: results{}}
	for round := range p.rounds {
		start := time.Now()
		for _, r := range runs {
			// Interpreted peers are slow, so they sit out every other round, and all
			// but the first where no target depends on them.
			if !r.worker.interpreted || round == 0 || round%2 == 0 && slices.Contains(targeted, r) {
				for range r.processes() {
					s.sample(ctx, r)
				}
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
		log.Printf("round %d of %d took %.0f s", round+1, p.rounds, time.Since(start).Seconds())
	}
	return s.results, nil
}

type session struct {
	commands map[*worker][]string
	dir      string
	pace     pace
	results  results
}

// processes is how many a run gets in a round. A load cannot repeat inside one.
func (r run) processes() int {
	if r.workload == "load" {
		return 5
	}
	return 1
}

// sample adds one process's figures to the outcome of r.
func (s session) sample(ctx context.Context, r run) {
	o := s.results[r]
	if writer, ok := work.Writers[r.workload]; ok && o.err == nil {
		first := run{r.worker, writer, r.size}
		if _, done := s.results[first]; !done {
			s.sample(ctx, first)
		}
		o.err = s.results[first].err
	}
	if o.err == nil {
		sample, err := s.start(ctx, r)
		if o.samples = append(o.samples, sample); err != nil {
			o.err = fmt.Errorf("%s: %w", r, err)
		}
	}
	s.results[r] = o
}

// start does r in a new process.
func (s session) start(ctx context.Context, r run) (work.Sample, error) {
	dir := filepath.Join(s.dir, r.worker.id)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	repeat := s.pace.repeat
	switch {
	case r.workload == "load": // a second load would not be in a new process
		repeat = 0
	case r.worker.interpreted:
		repeat = interpretedRepeat
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	args := []string{r.workload, strconv.Itoa(r.size), dir, fmt.Sprint(repeat.Seconds())}
	output, err := execute(ctx, ".", slices.Concat(s.commands[r.worker], args)...)
	if err != nil {
		return nil, err
	}
	return summarize(output)
}

// summarize reduces the runs of one process to a sample. The first half of them are
// its warm-up. The rest give a mean, as a median would hide the collections that
// only some short runs meet. Memory is the very first run's, since a peak never falls.
func summarize(output []byte) (work.Sample, error) {
	var samples []work.Sample
	for line := range bytes.Lines(output) {
		var sample work.Sample
		if err := json.Unmarshal(line, &sample); err != nil {
			return nil, fmt.Errorf("the worker printed %q: %w", line, err)
		}
		samples = append(samples, sample)
	}
	if len(samples) == 0 {
		return nil, errors.New("the worker printed nothing")
	}
	summary, warm := work.Sample{}, samples[len(samples)/2:]
	for _, sample := range warm {
		for metric, value := range sample {
			summary[metric] += value / float64(len(warm))
		}
	}
	for metric, first := range samples[0] {
		if metric == work.Peak || metric == work.Rise {
			summary[metric] = first
		}
	}
	return summary, nil
}
