package graph

import (
	"context"

	"github.com/deepstep-go/deepstep/internal/origin"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/store"
)

// DefaultRecursionLimit is how many supersteps a call may take unless told otherwise.
const DefaultRecursionLimit = 9999

// Config holds a compiled graph's settings. The zero Config runs the graph in
// memory and saves nothing.
type Config struct {
	// Name appears in the graph's events.
	Name string
	// Context, unless nil, derives the context of each run from the caller's.
	Context func(context.Context) context.Context

	// Checkpointer saves the graph's threads. A subgraph uses its parent's instead.
	Checkpointer checkpoint.Saver
	// Durability says when saves happen. A subgraph uses its parent's instead.
	Durability SaveMode
	// AsSubgraph says what is saved when the graph runs inside another.
	AsSubgraph Retention
	// KeepFinishedWork changes what new input does to a thread that stopped in
	// mid-step. Its tasks are dropped either way, but with this set, the writes of
	// those that had finished, and any kept writes, are applied first.
	KeepFinishedWork bool
	// Migrations open threads that were saved with other channels.
	Migrations []Migration

	// Store is what nodes get from the function Store. A subgraph without one has
	// its parent's.
	Store *store.Store

	// RecursionLimit is the most supersteps in one call. Zero means the parent's
	// limit for a subgraph, and otherwise DefaultRecursionLimit.
	RecursionLimit int
	// MaxConcurrency is the most tasks of one step that run at once. Zero means the
	// parent's cap for a subgraph, and otherwise none.
	MaxConcurrency int

	// PauseBefore and PauseAfter name nodes at which every run pauses.
	PauseBefore, PauseAfter []string

	// Defaults are the policies (Retry, Timeout, IdleTimeout, OnError, Cached) of
	// nodes that lack their own. They do not reach the nodes of subgraphs.
	Defaults []NodeOption
	// Cache holds the results of Cached nodes. If it is nil, the App has a
	// memory cache of its own.
	Cache Cache

	// DetectMutation fails a step in which a task changed the state in place. It
	// encodes the whole state twice in each step, so it is meant for tests.
	DetectMutation bool

	originTag //nolint:unused // package origin reaches it through its method
}

type originTag = origin.Tag //nolint:unused // as above

// SaveMode says when a run's progress is saved. In every mode, the start and
// result of an Effect and an accepted answer are saved at once.
type SaveMode string

const (
	// Sync saves each step before the next one starts. It is the default.
	Sync SaveMode = "sync"
	// Async saves each step while the next one runs. A crash can lose the last two.
	Async SaveMode = "async"
	// Exit saves when the call finishes, pauses or fails. A crash loses the call.
	Exit SaveMode = "exit"
)

func (d SaveMode) valid() bool { return d == "" || d == Sync || d == Async || d == Exit }

// Retention says what a subgraph saves.
type Retention uint8

const (
	// PerCall starts each call empty, and continues it after a pause or a crash.
	PerCall Retention = iota
	// PerThread also keeps the subgraph's state from one call to the next. Two
	// tasks cannot call it in one step, and it cannot run as a root graph.
	PerThread
	// Unsaved saves nothing, so a resume starts the subgraph again, effects included.
	Unsaved
)
