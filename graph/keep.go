package graph

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
)

// kept is a scope that has finished.
type kept struct {
	path string
	// writes include those of the scopes inside.
	writes []write
	// value points to an effect's result, and stored is its encoding.
	value  any
	stored []byte
}

// Keep runs fn, and keeps the writes that it makes with its context even if the
// task later pauses or fails. They are saved with the pause or failure, and show
// in snapshots. When the task runs again, Keep restores them and skips fn. If fn
// fails, its writes are taken back.
//
// Calls are matched by name, and those of one name by their order; after a failure
// the name cannot be used again. Keep costs no commit of its own, so after a crash
// fn runs again; Effect is the durable form.
func Keep(ctx context.Context, name string, fn func(context.Context) error) error {
	s, done, err := enter(ctx, name)
	if err != nil || done != nil {
		return err
	}
	return s.report(name, s.finish(&kept{}, s.guard(func() error { return fn(s) })))
}

// report notes that the code around the scope has learnt of its failure, if err is one.
func (s *scope) report(name string, err error) error {
	if err == nil || errors.Is(err, ErrPaused) || s.attempt.lock() != nil {
		return err
	}
	defer s.attempt.mu.Unlock()
	held := s.parent.contents()
	if held.failed == nil {
		held.failed = map[string]bool{}
	}
	held.failed[name] = true
	return err
}

// KeepPartial records writes that stand in for the task's result if this attempt
// fails, pauses or is cancelled. They show in snapshots like kept writes, but the
// task never sees them, and they vanish when it finishes. A later call replaces
// them.
func KeepPartial(ctx context.Context, writes ...state.Write) error {
	s, err := lockScope(ctx)
	if err != nil {
		return err
	}
	a := s.attempt
	defer a.mu.Unlock()
	partial, err := a.run.appendWrites([]write{}, writes)
	if err == nil {
		a.signal().partial = partial
	}
	return err
}

// enter opens the next scope of a name. If an earlier attempt finished that scope,
// it restores its writes and returns its record too.
func enter(ctx context.Context, name string) (inner *scope, done *kept, err error) {
	outer, err := lockScope(ctx)
	if err != nil {
		return nil, nil, err
	}
	a := outer.attempt
	defer a.mu.Unlock()
	path := outer.path + "/" + url.QueryEscape(name)
	held := outer.contents()
	if held.failed[name] {
		return nil, nil, mistake("%q has failed in this task, and a rerun could not tell whether this call retries it or is other work: "+
			"retry inside its function or with graph.Retry, or give the other work its own name", name)
	}
	if n := held.names[name]; n > 0 {
		path += "#" + strconv.Itoa(n)
	}
	if held.names == nil {
		held.names = map[string]int{}
	}
	held.names[name]++
	inner = &scope{Context: ctx, attempt: a, parent: outer, path: path}
	if done = a.task.remember().keptAt[path]; done != nil {
		for _, w := range done.writes {
			inner.add(w)
		}
	}
	return inner, done, nil
}

// guard runs fn and waits for the effects that it started, since a rerun would skip
// them along with the scope. It takes back the scope's writes if fn panics.
func (s *scope) guard(fn func() error) (err error) {
	returned := false
	defer func() {
		if lost := s.awaitFutures(); err == nil {
			err = lost
		}
		if !returned {
			_ = s.finish(nil, errExited)
		}
	}()
	err = fn()
	returned = true
	return err
}

// finish records the scope as k, or if it has failed, takes back its writes.
func (s *scope) finish(k *kept, err error) error {
	a := s.attempt
	if closed := a.lock(); closed != nil {
		return errors.Join(err, closed)
	}
	defer a.mu.Unlock()
	if s.halted && a.signals.paused {
		err = ErrPaused
	} else if s.halted {
		err = ErrToParent
	}
	if err != nil {
		s.dropWrites()
		return err
	}
	k.path, k.writes = s.path, slices.Clone(s.contents().writes)
	for i := range k.writes {
		k.writes[i].scope = nil
	}
	a.task.progress.keep(k)
	return nil
}

func (p *progress) keep(k *kept) {
	if p.keptAt == nil {
		p.keptAt = map[string]*kept{}
	}
	p.kept, p.keptAt[k.path] = append(p.kept, k), k
}

// visibleWrites returns what a snapshot shows of an unfinished task.
func (p *progress) visibleWrites() (writes []write) {
	for _, k := range p.kept {
		if !p.keptAround(k.path) {
			writes = append(writes, k.writes...)
		}
	}
	return slices.Concat(writes, p.partial)
}

// keptAround reports whether a scope that holds the one at path has finished.
func (p *progress) keptAround(path string) bool {
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path, '/') {
		if path = path[:end]; p.keptAt[path] != nil {
			return true
		}
	}
	return false
}

// noteKept queues the task's finished scopes that are not saved yet. It comes
// before anything else of the task is saved, which may depend on them.
func (r *run) noteKept(t *task) error {
	for p := t.progress; r.log != nil && p != nil && p.keptSaved < len(p.kept); p.keptSaved++ {
		k := p.kept[p.keptSaved]
		updates, err := encodeWrites(k.writes)
		if err == nil {
			err = r.log.Note(&journal.Note{Kind: journal.Kept, Task: t.place, Path: k.path, Writes: updates, Value: k.stored})
		}
		if err != nil {
			return Permanent(err)
		}
	}
	return nil
}
