package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// Memory is a Saver whose threads last as long as the process.
type Memory struct {
	mu      sync.RWMutex
	threads map[string]*memoryThread
	held    map[string]bool
}

type memoryThread struct {
	Thread
	logs map[string]Log
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{threads: map[string]*memoryThread{}, held: map[string]bool{}}
}

// Acquire implements Saver. The lease never expires: its holder cannot die
// without the threads.
func (m *Memory) Acquire(ctx context.Context, thread string) (Lease, error) {
	if err := cmp.Or(ctx.Err(), ValidateThreadID(thread)); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held[thread] {
		return nil, &BusyError{Thread: thread}
	}
	m.held[thread] = true
	return &memoryLease{saver: m, thread: thread}, nil
}

// Read implements Saver.
func (m *Memory) Read(ctx context.Context, thread, namespace string, span Span) (Log, error) {
	if err := ctx.Err(); err != nil {
		return Log{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	t := m.threads[thread]
	if t == nil {
		return Log{}, nil
	}
	log := t.logs[namespace]
	records := log.Records[position(log.Records, cmp.Or(span.From, log.Base)):]
	if span.To != 0 && span.To < log.Last {
		records = records[:position(records, span.To+1)]
	}
	log.Records = append([]Record(nil), records...) // later edits reuse the array
	return log, nil
}

// position returns the index of the first record numbered seq or higher.
func position(records []Record, seq int64) int {
	i, _ := slices.BinarySearchFunc(records, seq, func(r Record, seq int64) int { return cmp.Compare(r.Seq, seq) })
	return i
}

// Namespaces implements Saver.
func (m *Memory) Namespaces(ctx context.Context, thread string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	t := m.threads[thread]
	if t == nil {
		return nil, nil
	}
	return slices.Sorted(maps.Keys(t.logs)), nil
}

// Thread implements Saver.
func (m *Memory) Thread(ctx context.Context, id string) (_ Thread, err error) {
	if err := ctx.Err(); err != nil {
		return Thread{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.threads[id] == nil {
		return Thread{}, &NotFoundError{Thread: id}
	}
	t := m.describe(id)
	t.Metadata, err = jsonvalue.OfObject(t.Metadata)
	return t, err
}

// Threads implements Saver.
func (m *Memory) Threads(ctx context.Context, query Query) ([]Thread, error) {
	if err := cmp.Or(ctx.Err(), query.Validate()); err != nil {
		return nil, err
	}
	metadata, err := jsonvalue.OfObject(query.Metadata)
	if err != nil {
		return nil, fmt.Errorf("invalid query: metadata must hold JSON values: %w", err)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	var found []Thread
	for id := range m.threads {
		t := m.describe(id)
		if (query.Status == "" || t.Status == query.Status) &&
			(query.UpdatedBefore.IsZero() || t.Updated.Before(query.UpdatedBefore)) &&
			jsonvalue.Contains(t.Metadata, metadata) {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b Thread) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.ID, b.ID))
	})
	found = found[min(query.Offset, len(found)):]
	if query.Limit > 0 {
		found = found[:min(query.Limit, len(found))]
	}
	for i := range found {
		if found[i].Metadata, err = jsonvalue.OfObject(found[i].Metadata); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// describe returns a known thread. Its Metadata is still the saver's own.
func (m *Memory) describe(id string) Thread {
	t := m.threads[id].Thread
	if m.held[id] {
		t.Status = Busy
	}
	return t
}

type memoryLease struct {
	saver    *Memory
	thread   string
	wrote    bool // a commit has been applied
	dated    bool // a batch has set Updated, so the release must not
	deleted  bool
	released bool
}

func (l *memoryLease) Commit(ctx context.Context, batch Batch) error {
	if err := cmp.Or(ctx.Err(), batch.Validate()); err != nil {
		return err
	}
	if l.released || l.deleted {
		return fmt.Errorf("the lease on thread %q has ended: acquire the thread again", l.thread)
	}
	var metadata map[string]any
	if len(batch.Metadata) > 0 {
		var err error
		if metadata, err = jsonvalue.OfObject(batch.Metadata); err != nil {
			return fmt.Errorf("invalid batch: metadata must hold JSON values: %w", err)
		}
	}

	m := l.saver
	m.mu.Lock()
	defer m.mu.Unlock()
	if batch.Delete {
		delete(m.threads, l.thread)
		l.deleted = true
		return nil
	}
	t := m.threads[l.thread]
	if !l.wrote {
		now := time.Now().UTC()
		if t == nil {
			t = &memoryThread{
				Thread: Thread{ID: l.thread, Status: Idle, Metadata: map[string]any{}, Created: now},
				logs:   map[string]Log{},
			}
			m.threads[l.thread] = t
		}
		t.Updated, l.wrote = now, true
	}
	if !batch.Created.IsZero() {
		t.Created = batch.Created.UTC()
	}
	if !batch.Updated.IsZero() {
		t.Updated, l.dated = batch.Updated.UTC(), true
	}
	maps.Copy(t.Metadata, metadata)
	for _, edit := range batch.Edits {
		t.apply(edit)
	}
	return nil
}

func (t *memoryThread) apply(edit Edit) {
	if len(edit.Records) == 0 {
		delete(t.logs, edit.Namespace)
		return
	}
	records := t.logs[edit.Namespace].Records
	records = slices.Replace(records, position(records, edit.From), len(records), edit.Records...)
	t.logs[edit.Namespace] = Log{Base: edit.Base, Last: records[len(records)-1].Seq, Records: records}
}

func (l *memoryLease) Release(_ context.Context, status Status) error {
	switch status {
	case "", Idle, Interrupted, Failed, Stopped:
	default:
		return fmt.Errorf("cannot release thread %q as %q: use idle, interrupted, error or stopped", l.thread, status)
	}
	if l.released {
		return nil
	}
	l.released = true

	m := l.saver
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.held, l.thread)
	if t := m.threads[l.thread]; t != nil && l.wrote {
		t.Status = cmp.Or(status, t.Status)
		if !l.dated {
			t.Updated = time.Now().UTC()
		}
	}
	return nil
}
