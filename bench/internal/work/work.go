// Package work is what the Go workers share: how a workload is timed, what it
// must produce, and how its figures reach the program that started the worker.
package work

import (
	"context"
	"fmt"
	"slices"
)

// Workload is a job of any size, with the result that proves it was done.
type Workload struct {
	// Run prepares the job, does it inside Trial.Time, and returns what came of it.
	Run func(context.Context, *Trial) (Result, error)
	// Want is the right result for a size.
	Want func(size int) Result
}

// Result is what a run produced, in terms that no framework owns.
type Result struct {
	Count   int
	Numbers []int
	Texts   []string
}

// Measure runs the workload once, with its files in dir. A wrong result is an error.
func (w Workload) Measure(ctx context.Context, size int, dir string) (Sample, error) {
	trial := &Trial{Size: size, Dir: dir, Sample: Sample{}}
	got, err := w.Run(ctx, trial)
	if err != nil {
		return nil, err
	}
	if err := got.match(w.Want(size)); err != nil {
		return nil, fmt.Errorf("wrong result: %w", err)
	}
	return trial.Sample, nil
}

func (r Result) match(want Result) error {
	switch {
	case r.Count != want.Count:
		return fmt.Errorf("the count is %d, not %d", r.Count, want.Count)
	case !slices.Equal(r.Numbers, want.Numbers):
		return difference(r.Numbers, want.Numbers)
	case !slices.Equal(r.Texts, want.Texts):
		return difference(r.Texts, want.Texts)
	}
	return nil
}

func difference[T comparable](got, want []T) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("item %d is %.80q, not %.80q", i, fmt.Sprint(got[i]), fmt.Sprint(want[i]))
		}
	}
	return fmt.Errorf("there are %d items, not %d", len(got), len(want))
}

// Counted is the result of adding one, n times.
func Counted(n int) Result { return Result{Count: n} }

// Squares is the result of a fan-out that squares each number below n.
func Squares(n int) Result {
	squares := make([]int, n)
	for i := range squares {
		squares[i] = i * i
	}
	return Result{Numbers: squares}
}

// ThreadSteps is how many steps each of many concurrent threads takes.
const ThreadSteps = 20

// Writers names, for each workload that reads a file, the one that must have
// written it: with the same size and directory, but in another process.
var Writers = map[string]string{"load": "agent-sqlite", "stored": "fill"}
