package tables

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// NewMemory returns tables that last as long as the process.
func NewMemory() Tables {
	return &memory{rows: map[string]map[string]Row{}, logs: map[string][]Batch{}}
}

type memory struct {
	mu   sync.RWMutex
	rows map[string]map[string]Row // by kind and id
	logs map[string][]Batch
}

func (m *memory) Get(_ context.Context, kind, id string) (Row, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.get(kind, id)
}

func (m *memory) get(kind, id string) (Row, error) {
	row, ok := m.rows[kind][id]
	if !ok {
		return Row{}, ErrNotFound
	}
	row.Metadata = maps.Clone(row.Metadata)
	return row, nil
}

func (m *memory) List(_ context.Context, q Query) ([]Row, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var rows []Row
	for _, row := range m.rows[q.Kind] {
		if q.matches(&row) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(q.Order.compare(&a, &b), cmp.Compare(a.ID, b.ID)) })
	if q.Descending {
		slices.Reverse(rows)
	}
	if rows = rows[min(q.Offset, len(rows)):]; q.Limit > 0 {
		rows = rows[:min(q.Limit, len(rows))]
	}
	for i := range rows {
		rows[i].Metadata = maps.Clone(rows[i].Metadata)
	}
	return rows, nil
}

func (m *memory) Count(_ context.Context, q Query) (n int, _ error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, row := range m.rows[q.Kind] {
		if q.matches(&row) {
			n++
		}
	}
	return n, nil
}

func (q *Query) matches(row *Row) bool {
	return (q.Hidden || !row.Hidden) &&
		(len(q.Statuses) == 0 || slices.Contains(q.Statuses, row.Status)) &&
		(q.Parent == "" || q.Parent == row.Parent) &&
		(q.Owner == "" || q.Owner == row.Owner) &&
		(len(q.IDs) == 0 || slices.Contains(q.IDs, row.ID)) &&
		(q.DueBy.IsZero() || (!row.Due.IsZero() && !row.Due.After(q.DueBy))) &&
		jsonvalue.Contains(row.Metadata, q.Metadata)
}

func (o Order) compare(a, b *Row) int {
	switch o {
	case ByUpdated:
		return a.Updated.Compare(b.Updated)
	case ByDue:
		return a.Due.Compare(b.Due)
	case ByRank:
		return cmp.Compare(a.Rank, b.Rank)
	case ByStatus:
		return cmp.Compare(a.Status, b.Status)
	case ByID:
		return 0
	}
	return a.Created.Compare(b.Created)
}

func (m *memory) Batches(_ context.Context, thread string, after int64, limit int) ([]Batch, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	log := above(m.logs[thread], after)
	return slices.Clone(log[:min(limit, len(log))]), nil
}

func above(log []Batch, after int64) []Batch {
	return log[sort.Search(len(log), func(i int) bool { return log[i].Last > after }):]
}

func (m *memory) Change(ctx context.Context, _ string, fn func(Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	tx := &memoryTx{memory: m}
	err := fn(tx)
	if err != nil {
		for _, undo := range slices.Backward(tx.undo) {
			undo()
		}
	}
	return err
}

type memoryTx struct {
	*memory
	undo []func()
}

// remember arranges for a failure to put back what m holds under key.
func remember[V any](tx *memoryTx, m map[string]V, key string) {
	old, had := m[key]
	tx.undo = append(tx.undo, func() {
		if delete(m, key); had {
			m[key] = old
		}
	})
}

func (tx *memoryTx) Get(kind, id string) (Row, error) { return tx.get(kind, id) }

func (tx *memoryTx) Put(row Row) (err error) {
	if row.Metadata, err = jsonvalue.OfObject(row.Metadata); err != nil {
		return err
	}
	row.Created, row.Updated, row.Due = row.Created.UTC(), row.Updated.UTC(), row.Due.UTC()
	if tx.rows[row.Kind] == nil {
		tx.rows[row.Kind] = map[string]Row{}
	}
	remember(tx, tx.rows[row.Kind], row.ID)
	tx.rows[row.Kind][row.ID] = row
	return nil
}

func (tx *memoryTx) Delete(kind, id string) error {
	remember(tx, tx.rows[kind], id)
	delete(tx.rows[kind], id)
	return nil
}

func (tx *memoryTx) DeleteChildren(kind, parent string) error {
	for id, row := range tx.rows[kind] {
		if row.Parent == parent {
			remember(tx, tx.rows[kind], id)
			delete(tx.rows[kind], id)
		}
	}
	return nil
}

func (tx *memoryTx) Append(thread string, batch Batch) error {
	remember(tx, tx.logs, thread)
	tx.logs[thread] = append(tx.logs[thread], batch)
	return nil
}

func (tx *memoryTx) Trim(thread string, upTo int64) error {
	remember(tx, tx.logs, thread)
	if tx.logs[thread] = slices.Clone(above(tx.logs[thread], upTo)); len(tx.logs[thread]) == 0 {
		delete(tx.logs, thread)
	}
	return nil
}
