package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/queue"
)

// retryDelay is the pause after a failure of the database.
const retryDelay = 2 * time.Second

// local executes runs in this process, with one goroutine for each busy thread.
type local struct {
	runner *Runner
	slots  chan struct{}
	// open ends when no more runs may start, and working when the others must stop.
	open, working context.Context
	close, stop   context.CancelFunc

	mu    sync.Mutex
	lanes map[string]*lane
	busy  sync.WaitGroup
}

// lane is the goroutine of one thread.
type lane struct {
	// woken has an element if the queue may have changed since it was read.
	woken  chan struct{}
	run    string
	cancel context.CancelFunc
}

// Local returns an Executor that has at most limit runs under way. They see ctx's values.
func Local(ctx context.Context, runner *Runner, limit int) Executor {
	l := &local{runner: runner, slots: make(chan struct{}, limit), lanes: map[string]*lane{}}
	l.working, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.open, l.close = context.WithCancel(l.working)
	return l
}

func (l *local) Wake(_ context.Context, thread string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ln := l.lanes[thread]; ln != nil {
		select {
		case ln.woken <- struct{}{}:
		default:
		}
	} else if l.open.Err() == nil {
		ln = &lane{woken: make(chan struct{}, 1)}
		l.lanes[thread] = ln
		l.busy.Go(func() { l.serve(thread, ln) })
	}
	return nil
}

func (l *local) Cancel(_ context.Context, thread, run string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ln := l.lanes[thread]; ln != nil && ln.run == run {
		ln.cancel()
	}
	return nil
}

func (l *local) serve(thread string, ln *lane) {
	for l.open.Err() == nil {
		wait, more, err := l.advance(thread, ln)
		if _, busy := errors.AsType[*checkpoint.BusyError](err); busy {
			wait = queue.Poll
		} else if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, queue.ErrNotNext) && !queue.Missing(err) {
			l.runner.Logger.Error("a run will be tried again", "thread", thread, "error", err)
			wait = retryDelay
		}
		if !more && l.retire(thread, ln) {
			return
		}
		select {
		case <-time.After(wait):
		case <-ln.woken:
		case <-l.open.Done():
		}
	}
}

func (l *local) retire(thread string, ln *lane) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(ln.woken) > 0 {
		return false
	}
	delete(l.lanes, thread)
	return true
}

// advance executes the thread's next run, or says how long it must wait.
func (l *local) advance(id string, ln *lane) (wait time.Duration, more bool, _ error) {
	run, wait, err := l.runner.Next(l.open, id)
	if err != nil || run == "" || wait > 0 {
		return wait, err != nil || run != "", err
	}
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-l.open.Done():
	}
	if l.open.Err() != nil {
		return 0, true, nil
	}
	ctx, cancel := context.WithCancel(l.working)
	defer cancel()
	l.mu.Lock()
	ln.run, ln.cancel = run, cancel
	l.mu.Unlock()
	return 0, true, l.runner.Execute(ctx, id, run)
}

func (l *local) Drain(ctx context.Context) error {
	l.mu.Lock()
	l.close()
	l.mu.Unlock()
	defer l.stop()
	done := make(chan struct{})
	go func() {
		l.busy.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		l.stop()
		return jobs.Await(&l.busy)
	}
}
