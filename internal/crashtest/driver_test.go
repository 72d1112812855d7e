//go:build cgo && unix

package crashtest

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/stream"
)

// thread is the id that a test uses unless it needs several.
const thread = "t"

// driver plays the application. It remembers nothing between calls: the thread
// tells it whether to start, answer or continue.
type driver struct {
	app    *app
	thread string
	log    logger
}

func newDriver(w workload, saver checkpoint.Saver, thread string, log logger) (*driver, error) {
	app, err := w.compile(saver, log)
	return &driver{app, thread, log}, err
}

// finish makes calls until the thread has finished.
func (d *driver) finish(ctx context.Context) error {
	for {
		if done, err := d.advance(ctx); done || err != nil {
			return err
		}
	}
}

// advance makes the call that the thread needs next, unless it is done.
func (d *driver) advance(ctx context.Context) (done bool, err error) {
	snapshot, err := d.app.State(ctx, d.thread)
	switch {
	case err != nil:
		return false, err
	case snapshot.Ref.Checkpoint == "":
		return false, d.start(ctx, "input")
	case len(snapshot.Next) == 0:
		return true, nil
	}
	opts := []graph.Option{graph.Subgraphs()}
	for i, interrupt := range snapshot.Interrupts {
		var name string
		if err := interrupt.Decode(&name); err != nil {
			return false, err
		}
		d.log(event{Kind: started, Name: name})
		// Some questions wait for a later call.
		if i == 0 || digest(name)%2 == 0 {
			opts = append(opts, graph.AnswerTo(interrupt.ID, mark(name)))
		}
	}
	return false, d.follow(d.app.StreamResume(ctx, d.thread, opts...))
}

func (d *driver) start(ctx context.Context, input string) error {
	return d.follow(d.app.Stream(ctx, graph.Update(leave(mark(input))), graph.Thread(d.thread), graph.Subgraphs()))
}

func (d *driver) follow(events iter.Seq2[stream.Event, error]) error {
	for e, err := range events {
		if err != nil {
			return err
		}
		if update, ok := e.Data.(stream.Update); ok {
			data, err := json.Marshal(update)
			if err != nil {
				return err
			}
			d.log(event{Kind: delivered, Name: update.Node, Marks: marksIn(data)})
		}
	}
	d.log(event{Kind: returned})
	return nil
}

// tap is a saver that runs each call that the engine makes through around.
type tap struct {
	checkpoint.Saver
	around func(method string, call func() error) error
}

func (t tap) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	var lease checkpoint.Lease
	err := t.around("Acquire", func() (err error) {
		lease, err = t.Saver.Acquire(ctx, thread)
		return err
	})
	if err == nil {
		return tappedLease{lease, t}, nil
	}
	if lease != nil {
		lapse(lease)
	}
	return nil, err
}

func (t tap) Read(ctx context.Context, thread, namespace string, span checkpoint.Span) (log checkpoint.Log, err error) {
	err = t.around("Read", func() (err error) {
		log, err = t.Saver.Read(ctx, thread, namespace, span)
		return err
	})
	return log, err
}

func (t tap) Namespaces(ctx context.Context, thread string) (names []string, err error) {
	err = t.around("Namespaces", func() (err error) {
		names, err = t.Saver.Namespaces(ctx, thread)
		return err
	})
	return names, err
}

type tappedLease struct {
	checkpoint.Lease
	tap tap
}

func (l tappedLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	return l.tap.around("Commit", func() error { return l.Lease.Commit(ctx, batch) })
}

func (l tappedLease) Release(ctx context.Context, status checkpoint.Status) error {
	defer lapse(l.Lease)
	return l.tap.around("Release", func() error { return l.Lease.Release(ctx, status) })
}

// lapse ends a lease that an injected error has stranded, as time would. It does
// nothing to one whose release was tried.
func lapse(lease checkpoint.Lease) { _ = lease.Release(context.Background(), checkpoint.Stopped) }
