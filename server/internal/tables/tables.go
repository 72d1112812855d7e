// Package tables is all that the server needs from a database: rows of several kinds,
// and for each thread a log of batches. It knows what neither holds.
package tables

import (
	"context"
	"errors"
	"time"
)

// ErrNotFound reports a row that does not exist.
var ErrNotFound = errors.New("no such row")

// Tables stores rows and batches. Its methods are safe for concurrent use, also from
// several processes. Package tablestest checks an implementation.
type Tables interface {
	// Get returns one row, or ErrNotFound.
	Get(ctx context.Context, kind, id string) (Row, error)
	// List returns the rows that match.
	List(ctx context.Context, q Query) ([]Row, error)
	// Count returns how many rows match, whatever the query's Limit and Offset.
	Count(ctx context.Context, q Query) (int, error)
	// Batches returns, in order, at most limit of a thread's batches whose Last is
	// above after.
	Batches(ctx context.Context, thread string, after int64, limit int) ([]Batch, error)
	// Change runs fn in a transaction, alone among those with the same lock, and
	// returns once that is durable. If fn fails, nothing is changed. fn may run more
	// than once, and must not block or call the Tables. Callers write a row or a log
	// under one lock only, so transactions with different locks may overlap freely.
	Change(ctx context.Context, lock string, fn func(Tx) error) error
}

// Tx is a transaction. It sees its own changes.
type Tx interface {
	Get(kind, id string) (Row, error)
	// Put adds a row, or replaces the one of its kind and id.
	Put(row Row) error
	// Delete removes a row, if it exists.
	Delete(kind, id string) error
	// DeleteChildren removes the rows of a kind that have the given parent, which is not empty.
	DeleteChildren(kind, parent string) error
	// Append adds a batch, whose Last is above that of the thread's others.
	Append(thread string, batch Batch) error
	// Trim removes a thread's batches whose Last is at most upTo.
	Trim(thread string, upTo int64) error
}

// Row is one thread, run or other record. Only Kind, ID and the times Created and
// Updated are required. Times come back in UTC, to the nanosecond.
type Row struct {
	Kind, ID              string
	Parent, Owner, Status string
	// Hidden keeps the row from queries that do not ask for such rows.
	Hidden bool
	// Rank orders the rows of one parent.
	Rank             int64
	Created, Updated time.Time
	// Due, unless zero, is when the row next needs attention.
	Due time.Time
	// Metadata holds values as package jsonvalue decodes them. It is never nil when read.
	Metadata map[string]any
	// Data is the only part that is encrypted, if anything is. Nobody changes it in place.
	Data []byte
}

// Batch is a stretch of a thread's events, of which Last numbers the last.
type Batch struct {
	Last int64
	Data []byte
}

// Query selects rows of one Kind. Any other field that is zero selects all.
type Query struct {
	Kind          string
	Parent, Owner string
	IDs, Statuses []string
	// Metadata keeps the rows that have these keys with equal values.
	Metadata map[string]any
	// DueBy keeps the rows whose Due is set, and no later.
	DueBy time.Time
	// Hidden adds the hidden rows.
	Hidden bool

	// Order is ByCreated unless set. Ties go by id, in the same direction.
	Order         Order
	Descending    bool
	Limit, Offset int
}

// Order names a column to sort by.
type Order string

// The orders. Text sorts by its bytes, and a zero Due first.
const (
	ByCreated Order = "created"
	ByUpdated Order = "updated"
	ByDue     Order = "due"
	ByRank    Order = "rank"
	ByStatus  Order = "status"
	ByID      Order = "id"
)
