package graph

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrPaused is returned by Interrupt, and by a subgraph that has paused.
	// Return it from the node. The task pauses even if you do not.
	ErrPaused = errors.New("the task is paused")

	// ErrToParent matches the error of ToParent, and that of a subgraph which it
	// has ended. Return it from the node.
	ErrToParent = errors.New("a subgraph handed a command to its parent")

	// ErrNoCheckpointer reports a call that needs Config.Checkpointer.
	ErrNoCheckpointer = errors.New("the graph has no checkpointer: set Config.Checkpointer")

	// ErrMisuse matches a mistake in the program that only a run can show, such as a
	// write to a channel that the graph lacks. It is never retried.
	ErrMisuse = errors.New("the graph is used wrongly")

	errNoTask    = mistake("the context belongs to no running task: pass the one that the node was given, and finish with it before the node returns")
	errZeroWrite = mistake("a write or a channel is the zero value: make it with package state")
)

// NodeError is a task's failure. For a failure in a subgraph, it wraps another.
type NodeError struct {
	Node string
	Err  error
}

func (e *NodeError) Error() string { return fmt.Sprintf("node %q: %v", e.Node, e.Err) }
func (e *NodeError) Unwrap() error { return e.Err }

// PanicError is a panic in a node, a router or a reducer.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// RecursionError reports that a call used all its supersteps. The thread can be
// resumed, and the count then starts afresh.
type RecursionError struct{ Limit int }

func (e *RecursionError) Error() string {
	return fmt.Sprintf("the recursion limit of %d supersteps was reached: resume the thread to go on, or raise the limit", e.Limit)
}

// ConflictError reports two writes to a channel that takes one writer in a step.
// The later of the two tasks fails.
type ConflictError struct {
	Channel string
	// Nodes are those of the two tasks, in write order.
	Nodes [2]string
}

func (e *ConflictError) Error() string {
	writers := fmt.Sprintf("%q and %q", e.Nodes[0], e.Nodes[1])
	if e.Nodes[0] == e.Nodes[1] {
		writers = fmt.Sprintf("two tasks of %q", e.Nodes[0])
	}
	return fmt.Sprintf("%s both set channel %q in one step: let only one set it, or declare it with state.Reduce and add to it", writers, e.Channel)
}

// AnswerError reports an answer that was refused. It was not saved, and the
// thread can still be resumed.
type AnswerError struct {
	// Interrupt is the id answered, if that is known.
	Interrupt string
	Err       error
}

func (e *AnswerError) Error() string {
	if e.Interrupt == "" {
		return fmt.Sprintf("answer refused: %v", e.Err)
	}
	return fmt.Sprintf("answer to interrupt %s refused: %v", e.Interrupt, e.Err)
}

func (e *AnswerError) Unwrap() error { return e.Err }

// TimeoutError reports an attempt that ran, or sat idle, for too long.
type TimeoutError struct {
	After time.Duration
	Idle  bool
}

func (e *TimeoutError) Error() string {
	if e.Idle {
		return fmt.Sprintf("no progress for %v: call graph.Heartbeat during long work, or raise the idle timeout", e.After)
	}
	return fmt.Sprintf("not finished after %v: raise the timeout if the work needs longer", e.After)
}

// UpgradeError reports that a stored thread does not fit the graph, which has
// changed since. The stored data is untouched.
type UpgradeError struct {
	Thread string
	// Either Channel or Node names what does not fit.
	Channel, Node string
	Err           error
}

func (e *UpgradeError) Error() string {
	if e.Node != "" {
		return fmt.Sprintf("thread %q has work pending for node %q: %v; finish the step with the node as it was, or give the thread new input", e.Thread, e.Node, e.Err)
	}
	return fmt.Sprintf("thread %q, channel %q: %v; restore the channel, or add graph.Migrate or graph.Forget to Config.Migrations",
		e.Thread, e.Channel, e.Err)
}

func (e *UpgradeError) Unwrap() error { return e.Err }

// Permanent marks err as one that a retry cannot mend.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }
func (permanent) Retryable() bool { return false }

type misuse struct{ permanent }

func (misuse) Is(target error) bool { return target == ErrMisuse }

func mistake(format string, args ...any) error { return misuse{permanent{fmt.Errorf(format, args...)}} }
