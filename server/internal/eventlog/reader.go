package eventlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/state"
)

// ErrExpired reports that events which a reader needs are no longer kept.
var ErrExpired = web.Errorf(http.StatusGone, "the events are no longer kept, since their retention has passed or the thread was pruned: read the thread's state instead")

// Log is the event log of all threads.
type Log struct {
	Queue *queue.Queue
	// Base returns the values of a checkpoint, or ErrExpired if it is gone.
	Base func(ctx context.Context, graphID string, ref state.Ref) (state.Values, error)

	// live holds, by thread, the writers of this process.
	live sync.Map
}

// Options says what a reader wants.
type Options struct {
	// After is the last event that the client has. Reading starts at the opening of that
	// event's attempt all the same, so that what spans events, such as a message, can be
	// rebuilt: the caller skips what it has sent. Zero means all that is kept.
	After int64
	// States asks for Event.State, which costs a copy of the state for each reader.
	States bool
	// Owner is whom the thread must belong to, unless it is empty.
	Owner string
}

// Run yields the events of a run up to its RunEnd, and waits for those yet to come. A
// failure is the last thing yielded.
func (l *Log) Run(ctx context.Context, run queue.Run, o Options) iter.Seq2[Event, error] {
	o.Owner = run.Owner
	id, first := run.ID, run.Body.First
	return l.follow(ctx, run.Parent, o, func(r *reader, changed <-chan struct{}) error {
		if err := r.seek(ctx, id, first, changed); err != nil {
			return err
		}
		return r.read(ctx, changed)
	})
}

// seek moves to a run's first attempt, and waits for that if first is zero.
func (r *reader) seek(ctx context.Context, id string, first int64, changed <-chan struct{}) error {
	for first == 0 {
		run, err := r.log.Queue.Run(ctx, "", "", id)
		if first = run.Body.First; err != nil {
			return err
		} else if first != 0 {
			break
		} else if queue.Ended(run) {
			data, err := json.Marshal(queue.Outcome{Status: run.Status})
			r.yield(Event{Kind: RunEnd, Run: id, Time: run.Updated.UnixMilli(), Data: data}, nil)
			return cmp.Or(err, errLeft)
		}
		if err := r.wait(ctx, changed); err != nil {
			return err
		}
	}
	r.at, r.run = max(r.at, Before(first)), id
	return nil
}

// Thread yields the events of all of a thread's runs, until ctx ends or the thread is
// deleted. A failure is the last thing yielded.
func (l *Log) Thread(ctx context.Context, thread string, o Options) iter.Seq2[Event, error] {
	return l.follow(ctx, thread, o, func(r *reader, changed <-chan struct{}) error { return r.read(ctx, changed) })
}

// Stored yields the stored events of a run that has not ended, without states.
func (l *Log) Stored(ctx context.Context, run queue.Run) iter.Seq2[Event, error] {
	return l.follow(ctx, run.Parent, Options{}, func(r *reader, _ <-chan struct{}) error {
		for r.at = Before(run.Body.First); ; {
			events, err := r.fetch(ctx)
			if err != nil || len(events) == 0 {
				return err
			}
			if err := r.deliver(ctx, events); err != nil {
				return err
			}
		}
	})
}

var errLeft = errors.New("the reader is done")

func (l *Log) follow(ctx context.Context, thread string, o Options, read func(*reader, <-chan struct{}) error) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		changed, stop := l.Queue.Watch(thread)
		defer stop()
		r, err := l.newReader(ctx, thread, o, yield)
		if err == nil {
			err = read(r, changed)
		}
		if err != nil && !errors.Is(err, errLeft) {
			yield(Event{}, err)
		}
	}
}

func (l *Log) newReader(ctx context.Context, thread string, o Options, yield func(Event, error) bool) (*reader, error) {
	row, err := l.Queue.Thread(ctx, o.Owner, thread)
	return &reader{log: l, thread: thread, born: row.Created, at: Before(Attempt(o.After)), after: o.After, yield: yield, replay: replay{log: l, states: o.States}}, err
}

type reader struct {
	log    *Log
	thread string
	// born keeps the reader from a later thread of the same id, which may be another owner's.
	born time.Time
	// run is empty for a reader of the whole thread.
	run string
	// at is the last event read, and after the last that the client had to begin with.
	at, after int64
	replay    replay
	yield     func(Event, error) bool
}

// read goes on to the end of what is logged when the server stops, since that holds the
// ends of the runs that were drained.
func (r *reader) read(request context.Context, changed <-chan struct{}) error {
	for ctx := context.WithoutCancel(request); ; {
		ended := request.Err()
		if ended != nil && !web.Stopped(request) {
			return ended
		}
		var events []Event
		var err error
		inMemory := false
		if w, ok := r.log.live.Load(r.thread); ok && w.(*Writer).claim.Born.Equal(r.born) {
			events, inMemory = w.(*Writer).after(r.at)
		}
		if !inMemory {
			events, err = r.fetch(ctx)
		}
		switch {
		case err != nil:
		case len(events) > 0:
			err = r.deliver(ctx, events)
		case ended != nil:
			err = ended
		case errors.Is(r.wait(request, changed), errLeft):
			err = errLeft
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) wait(ctx context.Context, changed <-chan struct{}) error {
	if !r.yield(Event{Kind: Idle}, nil) {
		return errLeft
	}
	return queue.Wait(ctx, changed)
}

// page is how many batches a reader holds at once.
const page = 16

func (r *reader) fetch(ctx context.Context) (events []Event, _ error) {
	batches, err := r.log.Queue.Tables.Batches(ctx, r.thread, r.at, page)
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		var more []stored
		if err := codec.Unmarshal(batch.Data, &more); err != nil {
			return nil, fmt.Errorf("the events of thread %q are damaged: %w", r.thread, err)
		}
		for _, e := range more {
			if e.Namespace = e.Path; e.Seq > r.at {
				events = append(events, e.Event)
			}
		}
	}
	// This comes second, so that it sees any expiry or deletion that the batches did.
	thread, err := r.log.Queue.Thread(ctx, "", r.thread)
	if err != nil {
		return nil, err
	}
	switch expired := thread.Body.Expired; {
	case !thread.Created.Equal(r.born):
		return nil, queue.NotFound(queue.KindThread, r.thread)
	case len(events) > 0 && events[0].Seq == r.at+1:
	case r.at > Before(thread.Body.Attempts+1):
		return nil, web.Invalid("the thread has no event %d: reconnect without an event id", r.after)
	case r.at == 0 || r.at >= expired:
	case r.run == "" && r.after >= expired:
		r.at = expired // the client has all that was dropped
	default:
		return nil, ErrExpired
	}
	return events, nil
}

func (r *reader) deliver(ctx context.Context, events []Event) error {
	for _, e := range events {
		if err := r.replay.complete(ctx, &e); err != nil {
			return err
		}
		if r.run != "" && e.Run != r.run {
			return web.Invalid("the run has no event %d: reconnect without an event id", r.after)
		}
		if r.at = e.Seq; !r.yield(e, nil) || (r.run != "" && e.Kind == RunEnd) {
			return errLeft
		}
	}
	return nil
}
