package graph

import (
	"cmp"
	"context"
	"math"
	"time"
)

// Timeout fails an attempt with a *TimeoutError after so long. The node's context
// is cancelled; a node that ignores it is abandoned, and can no longer write. Zero
// means no timeout.
func Timeout(d time.Duration) NodeOption { return NodeOption{func(o *nodeOptions) { o.timeout = d }} }

// IdleTimeout is a Timeout that starts again with each sign of progress; see
// Heartbeat.
func IdleTimeout(d time.Duration) NodeOption {
	return NodeOption{func(o *nodeOptions) { o.idleTimeout = d }}
}

// callTimed runs an attempt on a goroutine that it can walk away from.
func (r *run) callTimed(ctx context.Context, t *task, number int) (*attempt, Command, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a, policy, input := r.newAttempt(ctx, t, number, ""), &t.node.policy, t.input
	if input == nil {
		input = r.program.view.new().pointer
		r.program.view.copy(input, r.view.pointer)
	}
	a.beat = make(chan struct{}, 1)
	total, idle := newTimer(policy.timeout), newTimer(policy.idleTimeout)
	defer total.Stop()
	defer idle.Stop()

	var cmd Command
	err, returned := errExited, make(chan struct{})
	go func() {
		defer close(returned)
		cmd, err = a.call(t.node.body, input)
	}()
	for {
		var timeout *TimeoutError
		select {
		case <-returned:
			return a, cmd, err
		case <-a.beat:
			idle.Reset(orForever(policy.idleTimeout))
			continue
		case <-total.C:
			timeout = &TimeoutError{After: policy.timeout}
		case <-idle.C:
			if a.delivering.Load() > 0 || len(a.beat) > 0 {
				idle.Reset(policy.idleTimeout)
				continue
			}
			timeout = &TimeoutError{After: policy.idleTimeout, Idle: true}
		}
		cancel(timeout)
		return a, Command{}, timeout
	}
}

func orForever(d time.Duration) time.Duration { return cmp.Or(d, math.MaxInt64) }
func newTimer(d time.Duration) *time.Timer    { return time.NewTimer(orForever(d)) }

func (a *attempt) heartbeat() {
	for ; a != nil; a = a.run.caller() {
		if a.beat != nil {
			select {
			case a.beat <- struct{}{}:
			default:
			}
		}
	}
}

// holdUp counts an event in or out of delivery, here and in the attempts above.
// Time spent waiting for the consumer is not idleness.
func (a *attempt) holdUp(events int32) {
	a.heartbeat()
	for ; a != nil; a = a.run.caller() {
		a.delivering.Add(events)
	}
}

// abandoned reports whether this attempt, or one above it, has ended.
func (a *attempt) abandoned() bool {
	for ; a != nil; a = a.run.caller() {
		if a.lock() != nil {
			return true
		}
		a.mu.Unlock()
	}
	return false
}
