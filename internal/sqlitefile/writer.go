package sqlitefile

import (
	"context"
	"slices"
	"sync"
	"time"
)

// writer lets concurrent writes share a transaction, and so a disk sync. It has
// no goroutine. A caller who finds it free leads: it commits its own job along
// with any that are queued, and passes the lead to the first that came too late.
type writer struct {
	path    string
	timeout time.Duration

	mu    sync.Mutex
	led   bool
	queue []*job

	// Only the leader uses these.
	conn     *Conn
	turn     turn
	measured time.Time // when the write-ahead log was last looked at
}

type job struct {
	fn    func(*Conn) error
	err   error
	since time.Time
	wake  chan bool // true to lead, false when done
}

func (w *writer) write(ctx context.Context, fn func(*Conn) error) error {
	j := &job{fn: fn, since: time.Now()}
	if !w.await(ctx, j) {
		return j.err
	}
	defer w.passLead()
	if err := w.begin(ctx, j.since); err != nil {
		return err
	}

	w.mu.Lock()
	followers := w.queue
	w.queue = nil
	w.mu.Unlock()

	w.commit(append([]*job{j}, followers...))
	for _, follower := range followers {
		follower.wake <- false
	}
	w.trimWAL()
	return j.err
}

// await returns when j is to lead, or when it is done.
func (w *writer) await(ctx context.Context, j *job) (lead bool) {
	w.mu.Lock()
	if !w.led {
		w.led = true
		w.mu.Unlock()
		return true
	}
	j.wake = make(chan bool, 1)
	w.queue = append(w.queue, j)
	w.mu.Unlock()

	select {
	case lead = <-j.wake:
		return lead
	case <-ctx.Done():
		if !w.withdraw(j) {
			return <-j.wake
		}
		j.err = ctx.Err()
		return false
	}
}

// withdraw takes j from the queue, unless a leader already has.
func (w *writer) withdraw(j *job) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.queue, j)
	if i >= 0 {
		w.queue = slices.Delete(w.queue, i, i+1)
	}
	return i >= 0
}

func (w *writer) passLead() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.led = len(w.queue) > 0; w.led {
		w.queue[0].wake <- true
		w.queue[0] = nil
		w.queue = w.queue[1:]
	}
}

// commit runs the jobs in the open transaction and ends it. A job that fails
// half way is dropped and the others run again, which spares every job that
// succeeds the cost of a savepoint.
func (w *writer) commit(jobs []*job) {
	var err error
	for err == nil {
		spoiler := w.run(jobs)
		if spoiler < 0 {
			if err = w.end("COMMIT"); err == nil {
				return
			}
		}
		_ = w.end("ROLLBACK") // fails if SQLite has rolled back by itself
		if spoiler >= 0 {
			if jobs = slices.Delete(jobs, spoiler, spoiler+1); len(jobs) == 0 {
				return
			}
			err = w.begin(context.Background(), time.Now())
		}
	}
	for _, j := range jobs {
		j.err = err
	}
}

// run returns the index of the first job that spoils the transaction, or -1.
// A job that refuses before it changes anything spoils nothing.
func (w *writer) run(jobs []*job) int {
	for i, j := range jobs {
		before := w.conn.changes
		if j.err = j.fn(w.conn); j.err != nil && (w.conn.changes != before || fromSQLite(j.err)) {
			return i
		}
	}
	return -1
}

// begin takes the write lock for a job that has waited since the given time.
func (w *writer) begin(ctx context.Context, since time.Time) error {
	if since.Before(w.turn.ended) {
		since = w.turn.ended // waiting behind our own commits does not count
	}
	w.turn.yield()
	waited, err := retry(ctx, since.Add(w.timeout), func() error { return w.conn.Exec("BEGIN IMMEDIATE") })
	if err != nil {
		return err
	}
	if waited {
		w.turn.won()
	}

	// A newer program may have migrated the file since it was opened.
	row, err := w.conn.Get("PRAGMA user_version")
	if err == nil {
		err = checkVersion(w.path, row.Int(0))
	}
	if err != nil {
		_ = w.end("ROLLBACK")
	}
	return err
}

func (w *writer) end(sql string) error {
	err := w.conn.Exec(sql)
	w.turn.ended = time.Now()
	return err
}
