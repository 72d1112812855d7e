package graph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"time"
)

// policy is what a node does about failure, slowness and repetition.
type policy struct {
	retries              []RetryPolicy
	timeout, idleTimeout time.Duration
	handler              *handler
	cache                *cachePolicy
}

// RetryPolicy says how a node is tried again after an error. The zero value makes
// three attempts. A failed attempt's writes are dropped, unless it has kept them.
type RetryPolicy struct {
	// MaxAttempts counts the first one too. The default is 3.
	MaxAttempts int
	// The wait starts at InitialWait (default 0.5 s), and grows by Factor (2) up to
	// MaxWait (128 s).
	InitialWait, MaxWait time.Duration
	Factor               float64
	// Jitter is the most that is added at random to each wait. The default is 1 s;
	// a negative value means none.
	Jitter time.Duration
	// On selects the errors that this policy is for. The default is Retryable.
	On func(error) bool
}

// Retry tries a node again after an error, under the first policy that matches it.
// With no argument it uses the zero RetryPolicy. Pauses and cancellations are never
// retried. A subgraph starts afresh on each attempt, and its effects run again.
func Retry(policies ...RetryPolicy) NodeOption {
	if len(policies) == 0 {
		policies = []RetryPolicy{{}}
	}
	return NodeOption{func(o *nodeOptions) { o.retries = policies }}
}

// Retryable reports whether another attempt might mend err. That is so for any
// error but a panic, a mistake in the use of this package, one marked Permanent,
// and one with a method Retryable() bool that says no.
func Retryable(err error) bool {
	var verdict interface{ Retryable() bool }
	if errors.As(err, &verdict) {
		return verdict.Retryable()
	}
	return !is[*PanicError](err) && !is[*RecursionError](err) && !is[*ConflictError](err) && !is[*UpgradeError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// awaitRetry waits for the next attempt, or returns why there is to be none.
func (p *policy) awaitRetry(ctx context.Context, attempts int, err error) error {
	for _, retry := range p.retries {
		if matches, _ := protect(func() (bool, error) { return retry.matches(err), nil }); !matches {
			continue
		}
		if attempts >= cmp.Or(retry.MaxAttempts, 3) {
			return err
		}
		timer := time.NewTimer(retry.Wait(attempts))
		defer timer.Stop()
		select {
		case <-timer.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (p RetryPolicy) matches(err error) bool {
	if p.On == nil {
		return Retryable(err)
	}
	return p.On(err)
}

// Wait returns how long to wait after so many attempts have failed.
func (p RetryPolicy) Wait(attempts int) time.Duration {
	grown := float64(cmp.Or(p.InitialWait, 500*time.Millisecond)) * math.Pow(cmp.Or(p.Factor, 2), float64(attempts-1))
	wait := time.Duration(min(grown, float64(cmp.Or(p.MaxWait, 128*time.Second))))
	if jitter := cmp.Or(p.Jitter, time.Second); jitter > 0 {
		wait += rand.N(jitter)
	}
	return wait
}

type handler struct {
	inputType reflect.Type
	body      func(ctx context.Context, input any, failure *NodeError) (Command, error)
}

// OnError runs handle, in the same step, after a node's last attempt has failed.
// Its Command stands in for the node's, whose edges and routers do not fire. If it
// fails too, the run fails, and a resume runs only the handler again; the error is
// then a plain one with the same text.
//
// In is the graph's state type, or a worker's argument. A nil handle turns off the
// one in Config.Defaults.
func OnError[In any](handle func(ctx context.Context, input In, failure *NodeError) (Command, error)) NodeOption {
	return NodeOption{func(o *nodeOptions) {
		if o.handler = nil; handle != nil {
			o.handler = &handler{reflect.TypeFor[In](), func(ctx context.Context, input any, failure *NodeError) (Command, error) {
				return handle(ctx, *input.(*In), failure)
			}}
		}
	}}
}

func (c *compiler) checkPolicy(n *node) {
	p := &n.policy
	negative := p.timeout < 0 || p.idleTimeout < 0 || (p.cache != nil && p.cache.ttl < 0)
	for _, retry := range p.retries {
		negative = negative || retry.MaxAttempts < 0 || retry.InitialWait < 0 || retry.MaxWait < 0 || retry.Factor < 0
	}
	if negative {
		c.problem("a policy of node %q has a negative time or count: use a positive one, or zero for the default", n.name)
	}
	input := c.view.structType
	if n.sendType != nil {
		input = n.sendType
	}
	if p.handler != nil && p.handler.inputType != input && p.handler.inputType != c.view.structType {
		c.problem("the error handler of node %q takes a %v: make it take a %v", n.name, p.handler.inputType, input)
	}
	if p.cache != nil {
		c.checkCache(n, input)
	}
}
