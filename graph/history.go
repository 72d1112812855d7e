package graph

import (
	"context"
	"iter"

	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/state"
)

// History yields a thread's checkpoints as they were saved, newest first, from
// every branch. It reads them as the loop goes. See Before, Limit, Matching and At.
func (a *App[S]) History(ctx context.Context, thread string, opts ...Option) iter.Seq2[Snapshot[S], error] {
	return func(yield func(Snapshot[S], error) bool) {
		if err := a.history(ctx, thread, opts, yield); err != nil {
			yield(Snapshot[S]{}, err)
		}
	}
}

func (a *App[S]) history(ctx context.Context, thread string, opts []Option, yield func(Snapshot[S], error) bool) error {
	in, c, err := a.inspect("History", methodHistory, thread, opts)
	if err != nil {
		return err
	}
	// The history starts below the lower of Before and the checkpoint after At.
	var before int64
	if c.before != "" {
		if before, err = in.reader.ParseID(c.before); err != nil {
			return err
		}
	}
	if c.at != (state.Ref{}) {
		position, err := locate(ctx, in.reader, c)
		if err != nil || position == nil {
			return err
		}
		if before == 0 || before > position.Seq {
			before = position.Seq + 1
		}
	}
	count := 0
	for position, err := range in.reader.History(ctx, c.at.Namespace, before) {
		if err != nil {
			return err
		}
		if !matches(position, c.filter) {
			continue
		}
		snapshot, err := in.snapshot(ctx, position, false, false)
		if err != nil {
			return err
		}
		if count++; !yield(snapshot, nil) || count == c.count {
			break
		}
	}
	return nil
}

func matches(position *journal.Position, filter map[string]any) bool {
	for key, wanted := range filter {
		actual, ok := position.State.Frame.Metadata[key]
		switch key {
		case "source":
			actual, ok = string(position.Origin()), true
		case "step":
			actual, ok = float64(position.Step), true
		}
		if !ok || !jsonvalue.Equal(actual, wanted) {
			return false
		}
	}
	return true
}
