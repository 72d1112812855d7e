// Package checkpoint defines where threads are kept, and keeps them in memory.
// Package checkpoint/sqlite keeps them in a file.
//
// A Saver knows nothing of graphs. It holds, for each thread, one log of opaque
// numbered records per namespace, and lets one writer at a time edit them. The
// engine decides what the records say. Package checkpoint/checkpointtest checks
// an implementation.
package checkpoint

import (
	"context"
	"time"
)

// Saver stores threads. Its methods are safe for concurrent use.
type Saver interface {
	// Acquire makes the caller the only writer of a thread, which need not
	// exist yet. It fails at once with a *BusyError if the thread is held. The
	// saver renews the lease until it is released; if the holder dies, the
	// thread is free within five seconds. A lease that commits nothing leaves
	// the thread as it was, or unknown if it was unknown.
	Acquire(ctx context.Context, thread string) (Lease, error)

	// Read returns part of one log, as of one moment. An unknown thread or
	// namespace gives the zero Log.
	Read(ctx context.Context, thread, namespace string, span Span) (Log, error)

	// Namespaces returns the sorted names of a thread's logs.
	Namespaces(ctx context.Context, thread string) ([]string, error)

	// Thread describes one thread, or fails with a *NotFoundError.
	Thread(ctx context.Context, id string) (Thread, error)

	// Threads lists the threads that match, most recently updated first, and
	// by id where the times are equal.
	Threads(ctx context.Context, query Query) ([]Thread, error)
}

// Lease is the right to write one thread. It is used by one goroutine at a time.
type Lease interface {
	// Commit applies the whole batch or none of it, and returns once it is
	// durable. It fails with a *LeaseLostError if another holder has taken the
	// thread; a lease that merely expired still commits. The saver may keep
	// the records' Data, which nobody changes afterwards.
	Commit(ctx context.Context, batch Batch) error

	// Release frees the thread, even if ctx is done, and records how its holder
	// left it, unless the lease committed nothing. The status is not Busy. An
	// empty one keeps the status from before the lease, which is Idle for a new
	// thread. Releasing a lost or released lease changes nothing and is no error.
	Release(ctx context.Context, status Status) error
}

// Batch is one atomic change to a thread. The first one creates the thread.
type Batch struct {
	// Edits apply in order. Several may name the same log.
	Edits []Edit
	// Metadata is merged, key by key, into the thread's. It holds JSON values.
	Metadata map[string]any
	// Delete removes the thread with its logs and metadata. The batch holds
	// nothing else, and the lease can then only be released.
	Delete bool
	// Created and Updated, unless zero, set the thread's times. An import or a
	// prune uses them; Updated then also holds through the release.
	Created, Updated time.Time
}

// Edit changes one log: it drops the records numbered From or higher, then adds
// Records. An edit that leaves a log without records removes the log.
type Edit struct {
	Namespace string
	// From is at least 1. When it is past the log's end, nothing is dropped.
	From int64
	// Records are in rising order, numbered From or higher. Gaps are allowed.
	// There is at least one, unless From is 1.
	Records []Record
	// Base becomes the log's Base.
	Base int64
}

// Record is one entry of a log.
type Record struct {
	// Seq is between 1 and MaxSeq.
	Seq int64
	// Data is not empty, and at most MaxRecordSize long.
	Data []byte
}

// Limits of every saver.
const (
	// MaxSeq is the highest number of a record.
	MaxSeq = 1<<28 - 1
	// MaxRecordSize is the most bytes in a record.
	MaxRecordSize = 512 << 20
	// MaxThreadID is the most bytes in a thread's id, which is also not empty,
	// is valid UTF-8, and holds no control character.
	MaxThreadID = 512
)

// Span selects the records numbered From to To, inclusive. A zero From means
// the log's Base, and a zero To means no upper bound.
type Span struct{ From, To int64 }

// Log is the result of a Read. The caller must not change its records' Data.
type Log struct {
	// Base is the first record needed to rebuild the newest checkpoint.
	Base int64
	// Last is the number of the last record committed. It is stored apart from
	// the records, so that a missing one is noticed.
	Last    int64
	Records []Record
}

// Status says what a thread is doing.
type Status string

const (
	// Busy means that a live holder has the thread's lease.
	Busy Status = "busy"
	// Idle means that the last run finished.
	Idle Status = "idle"
	// Interrupted means that the thread is paused and waits to be resumed.
	Interrupted Status = "interrupted"
	// Failed means that the last run ended with an error.
	Failed Status = "error"
	// Stopped means that the last run was cancelled, or that its process died
	// after a commit and before the release.
	Stopped Status = "stopped"
)

// Thread describes a stored thread. Its times are in UTC. Numbers in its
// Metadata are float64, or json.Number for an integer of 2^53 or more.
type Thread struct {
	ID       string         `json:"thread_id"`
	Status   Status         `json:"status"`
	Metadata map[string]any `json:"metadata"`
	Created  time.Time      `json:"created_at"`
	// Updated is when a lease that wrote to the thread first committed, and
	// then when it was released.
	Updated time.Time `json:"updated_at"`
}

// Query selects threads. The zero Query selects all.
type Query struct {
	Status Status
	// Metadata keeps the threads whose metadata has these keys with values that
	// are equal as JSON.
	Metadata map[string]any
	// UpdatedBefore, unless zero, keeps the threads last updated before it.
	UpdatedBefore time.Time
	// Limit, unless zero, is the most threads returned, after Offset are skipped.
	Limit, Offset int
}
