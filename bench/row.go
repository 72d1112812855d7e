package main

import (
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

// run is a workload at one size, for one worker.
type run struct {
	worker   *worker
	workload string
	size     int
}

func (r run) String() string { return fmt.Sprintf("%s %s %d", r.worker.name, r.workload, r.size) }

// figure is a metric of a run, divided by units of work unless those are zero.
type figure struct {
	run
	metric work.Metric
	units  int
	// floor is the least value that can be told from noise.
	floor float64
	// label stands for the worker's name in the table.
	label string
}

func (r run) get(metric work.Metric) figure { return figure{run: r, metric: metric} }

func (f figure) per(units int) figure { f.units = units; return f }

func (f figure) called(label string) figure { f.label = label; return f }

// row sets one of Deepstep's figures against a target.
type row struct {
	name, title string
	ours        figure
	// bases are what ours is compared with; the smallest counts.
	bases  []figure
	target target
	// slow keeps the row out of a quick run.
	slow bool
}

// target is a bound on a ratio or, in a row with no bases, on the figure itself.
type target struct {
	// faster makes the ratio base/ours and the bound a minimum. Otherwise they are
	// ours/base and a maximum.
	faster bool
	bound  float64
}

func faster(times float64) target { return target{faster: true, bound: times} }
func atMost(bound float64) target { return target{bound: bound} }

// none is for a comparison that is only shown.
var none = faster(0)

func (r row) figures() []figure { return append([]figure{r.ours}, r.bases...) }

func (r row) quick() bool {
	return !r.slow && !slices.ContainsFunc(r.bases, func(f figure) bool { return f.worker.interpreted })
}

// runsOf lists each run once, next to those that it is compared with.
func runsOf(rows []row) (runs []run) {
	for _, r := range rows {
		for _, f := range r.figures() {
			if !slices.Contains(runs, f.run) {
				runs = append(runs, f.run)
			}
		}
	}
	return runs
}

// verdict is a row with its figures filled in.
type verdict struct {
	row
	value     float64
	base      figure
	baseValue float64
	// score is what the target bounds.
	score float64
	err   error
}

func (r row) judge(measured results) verdict {
	v := verdict{row: r}
	if v.value, v.err = measured.median(r.ours); v.err != nil {
		return v
	}
	for i, base := range r.bases {
		value, err := measured.median(base)
		if err != nil {
			return verdict{row: r, err: err}
		}
		if i == 0 || value < v.baseValue {
			v.base, v.baseValue = base, value
		}
	}
	switch {
	case len(r.bases) == 0:
		v.score = v.value
	case r.target.faster:
		v.score = v.baseValue / v.value
	default:
		v.score = v.value / v.baseValue
	}
	return v
}

func (v verdict) ok() bool {
	if v.target.faster {
		return v.err == nil && v.score >= v.target.bound
	}
	return v.err == nil && v.score <= v.target.bound
}
