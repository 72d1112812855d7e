package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"time"
)

// runner gives tasks to contestants, and keeps the results.
type runner struct {
	tasks     []task
	ledger    *ledger
	timeout   time.Duration
	serverPID int
	progress  io.Writer
}

// run gives c the tasks that it has no result for. They follow one another, so the
// server's cache holds c's tools and system prompt throughout.
func (r runner) run(ctx context.Context, c contestant) error {
	for _, t := range r.tasks {
		if r.ledger.has(c.name, t.name) {
			continue
		}
		result, err := r.try(ctx, c, t)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", c.name, t.name, err)
		}
		if err := r.ledger.add(result); err != nil {
			return err
		}
		fmt.Fprintln(r.progress, result)
	}
	return nil
}

func (r runner) try(ctx context.Context, c contestant, t task) (result, error) {
	dir, err := os.MkdirTemp("", "deepstep-eval-")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)
	if err := t.files.writeTo(dir); err != nil {
		return result{}, err
	}
	cpuBefore, err := cpuSeconds(r.serverPID)
	if err != nil {
		return result{}, err
	}

	start := time.Now()
	got, err := c.attempt(ctx, job{Dir: dir, System: systemPrompt, Prompts: t.prompts, Calls: t.tier.calls, Seconds: r.timeout.Seconds()})
	if err != nil {
		return result{}, err
	}
	res := result{Contestant: c.name, Task: t.name, Tier: t.tier.name, Passed: true, outcome: got, Seconds: tenths(time.Since(start).Seconds())}
	if fault := t.judge(dir); fault != nil {
		res.Passed, res.Fault = false, fault.Error()
	}
	cpuAfter, err := cpuSeconds(r.serverPID)
	res.ServerCPU = tenths(cpuAfter - cpuBefore)
	return res, err
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }
