package main

import (
	"context"
	"fmt"
	"os"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/stream"
)

const thread = "bench"

// setting says how a job is run.
type setting struct {
	stream bool // with updates and messages streamed, from subgraphs too
	sqlite bool // on a new file
}

// job is one call of a graph.
type job[S any] struct {
	name    string
	compile func(graph.Config) (*graph.App[S], error)
	input   graph.Command
	options []graph.Option
	// follow rebuilds the state from a stream, which has no result to check.
	follow func(*S, stream.Event)
}

// run times the job and returns its final state: as it was saved, if it was.
func (j job[S]) run(ctx context.Context, t *work.Trial, how setting) (S, error) {
	if how.sqlite {
		return j.runSaved(ctx, t)
	}
	var final S
	app, err := j.compile(graph.Config{})
	if err != nil {
		return final, err
	}
	err = t.Time(func() error {
		if how.stream {
			return j.stream(ctx, app, &final)
		}
		result, err := app.Invoke(ctx, j.input, j.options...)
		final = result.State
		return err
	})
	return final, err
}

func (j job[S]) stream(ctx context.Context, app *graph.App[S], final *S) error {
	options := append([]graph.Option{graph.Modes(stream.Updates, stream.Messages), graph.Subgraphs()}, j.options...)
	for event, err := range app.Stream(ctx, j.input, options...) {
		if err != nil {
			return err
		}
		j.follow(final, event)
	}
	return nil
}

func (j job[S]) runSaved(ctx context.Context, t *work.Trial) (final S, _ error) {
	path, err := t.NewFile(fileName(j.name, t.Size))
	if err != nil {
		return final, err
	}
	err = withFile(path, j.compile, func(app *graph.App[S], _ *sqlite.DB) error {
		return t.Time(func() error {
			_, err := app.Invoke(ctx, j.input, append(j.options, graph.Thread(thread))...)
			return err
		})
	})
	if err != nil {
		return final, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return final, err
	}
	t.Sample[work.FileBytes] = float64(info.Size())
	err = withFile(path, j.compile, func(app *graph.App[S], _ *sqlite.DB) error {
		snapshot, err := app.State(ctx, thread)
		final = snapshot.State
		return err
	})
	return final, err
}

func fileName(workload string, size int) string { return fmt.Sprintf("%s-%d.db", workload, size) }

// withFile calls use with a graph that saves to path, and then closes the file.
func withFile[S any](path string, compile func(graph.Config) (*graph.App[S], error), use func(*graph.App[S], *sqlite.DB) error) error {
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	app, err := compile(graph.Config{Checkpointer: db})
	if err != nil {
		return err
	}
	if err := use(app, db); err != nil {
		return err
	}
	return db.Close()
}
