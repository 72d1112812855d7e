package graph

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// replays reports whether a resume at position runs its step afresh. It does not
// if the call answers the head, or the head was made to be continued from.
func (c *call) replays(position *journal.Position) bool {
	if c.at.Checkpoint == "" {
		return false
	}
	made := position.Source == stream.SourceUpdate || position.Source == stream.SourceFork
	return !position.Head || (!made && len(c.answers) == 0)
}

// traveller moves the heads of a thread's namespaces.
type traveller struct {
	root     *program
	thread   *thread
	metadata map[string]any
}

// rewind makes position, or a fork of it, the place where the thread goes on, and
// returns the root's head.
func (r *run) rewind(ctx context.Context, c *call, position *journal.Position) (*journal.Position, error) {
	t := traveller{root: r.program, thread: r.thread, metadata: c.metadata}
	replays := c.replays(position)
	if replays && len(c.answers) > 0 {
		return nil, &AnswerError{Err: errors.New("a replay asks its questions anew; resume there first, and then answer")}
	}
	if err := t.revive(ctx, position, replays); err != nil {
		return nil, err
	}
	if replays {
		if err := t.fork(ctx, position, ""); err != nil {
			return nil, err
		}
		if position.Namespace == "" {
			r.thread.replayed = position.Seq
		}
	}
	return r.thread.session.Head(ctx, "")
}

// openKept opens what a subgraph has kept from earlier calls. A replay goes back
// past the calls that it repeats, or the subgraph would remember them twice.
func (r *run) openKept(ctx context.Context, head *journal.Position) error {
	replayed := r.thread.replayed
	if replayed == 0 || head == nil || !r.firstClaim {
		return r.open(head)
	}
	for position, err := range r.thread.session.History(ctx, r.path, 0) {
		if err != nil {
			return Permanent(err)
		}
		if position.State.Frame.Parents[0].Seq < replayed {
			return r.open(position)
		}
	}
	r.log = r.thread.session.Write(r.path, head)
	r.log.Restart()
	return nil
}

// edit returns a run that continues from position, to save a checkpoint by hand.
func (t traveller) edit(position *journal.Position) (*run, error) {
	r, err := t.root.runAt(t.thread, position)
	if err != nil {
		return nil, err
	}
	r.frame = new(*position.State.Frame)
	r.frame.Metadata = t.metadata
	return r, r.reopen(position)
}

// fork saves a copy of position without its step's progress. Its tasks get new
// ids, and so run afresh, except the one with the id keep.
func (t traveller) fork(ctx context.Context, position *journal.Position, keep string) error {
	bare := *position
	bare.Notes = nil
	if position.Source == stream.SourceInput {
		if position.Head {
			return nil // its input is still pending, and nothing else has happened
		}
		// Input is not stored twice, so start from the checkpoint that applied it.
		applied, err := t.thread.session.At(ctx, position.Namespace, position.Seq+1)
		if err != nil || applied.Parent != position.Seq || applied.Origin() != stream.SourceLoop {
			return errors.Join(err, mistake("checkpoint %q cannot be replayed, since its input was never applied or is pruned: give the input again", journal.ID(position.Seq)))
		}
		bare = *applied
		bare.Notes = nil
	}
	r, err := t.edit(&bare)
	if err != nil {
		return err
	}
	if err := r.checkPending(); err != nil {
		return err
	}
	for i := range r.tasks {
		id := r.taskID(r.tasks[i].identity)
		if r.tasks[i].pinned = ""; id == keep {
			r.tasks[i].pinned = id
		}
	}
	return r.checkpoint(stream.SourceFork, nil)
}

// revive makes the tasks above a subgraph's position pending again, so that a
// resume of the root reaches it. If reset, the subgraph's current step is about to
// be replaced, so its questions are withdrawn and the calls after it will rerun.
// It must run before that replacement is committed.
func (t traveller) revive(ctx context.Context, position *journal.Position, reset bool) error {
	session, links := t.thread.session, position.State.Frame.Parents
	var withdrawn []stream.Interrupt
	if reset && len(links) > 0 {
		head, err := session.Reader.Head(ctx, position.Namespace)
		if err != nil {
			return err
		}
		for _, note := range head.Notes {
			withdrawn = append(withdrawn, note.Interrupts...)
		}
	}
	for i, link := range links {
		pending, err := t.withdraw(ctx, link, withdrawn)
		if err != nil {
			return err
		}
		if !pending {
			above, err := session.At(ctx, link.Namespace, link.Seq)
			if err != nil {
				return err
			}
			if err := t.fork(ctx, above, link.Task); err != nil {
				return err
			}
		}
		if reset || !pending {
			child := position.Namespace
			if i+1 < len(links) {
				child = links[i+1].Namespace
			}
			if err := t.voidLaterCalls(ctx, child); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdraw closes interrupts in link's task, and reports whether that is pending.
func (t traveller) withdraw(ctx context.Context, link journal.Link, interrupts []stream.Interrupt) (pending bool, _ error) {
	head, err := t.thread.session.Head(ctx, link.Namespace)
	if err != nil || head == nil {
		return false, err
	}
	r, err := t.edit(head)
	if err != nil {
		return false, err
	}
	for i := range r.tasks {
		task := &r.tasks[i]
		if r.taskID(task.identity) != link.Task || task.phase != phaseRun {
			continue
		}
		for _, open := range task.openInterrupts() {
			if slices.ContainsFunc(interrupts, func(i stream.Interrupt) bool { return i.ID == open.ID }) {
				if err := r.log.Note(&journal.Note{Kind: journal.Answered, Task: task.place, Path: open.ID}); err != nil {
					return false, err
				}
			}
		}
		return true, nil
	}
	return false, nil
}

// voidLaterCalls makes the subgraph calls that a task began after the one in
// namespace start afresh, since they may rest on its result.
func (t traveller) voidLaterCalls(ctx context.Context, namespace string) error {
	session := t.thread.session
	namespaces, err := session.Saver.Namespaces(ctx, session.Thread)
	if err != nil {
		return err
	}
	var began int64
	for _, sibling := range namespaces {
		if sibling == namespace || journal.CallerOf(sibling) != journal.CallerOf(namespace) {
			continue
		}
		if began == 0 {
			own, err := session.Reader.Head(ctx, namespace)
			if err != nil {
				return err
			}
			began = own.State.Frame.Began
		}
		head, err := session.Head(ctx, sibling)
		if err != nil {
			return err
		}
		if head.State.Frame.Began <= began {
			continue
		}
		r, err := t.edit(head)
		if err != nil {
			return err
		}
		r.frame, r.plan = new(*head.State.Frame), plan{}
		r.frame.Call = "" // so that no call takes it for its own
		if err := r.checkpoint(stream.SourceFork, nil); err != nil {
			return err
		}
	}
	return nil
}
