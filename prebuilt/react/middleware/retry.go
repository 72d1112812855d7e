package middleware

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// Curable reports whether the same model or tool call might work if it were made
// again. It is graph.Retryable, less the failures that are known to repeat.
func Curable(err error) bool {
	var (
		overflow *model.OverflowError
		cut      *model.CutError
		bad      *tool.ArgumentError
	)
	return graph.Retryable(err) && !errors.As(err, &overflow) && !errors.As(err, &cut) && !errors.As(err, &bad) &&
		!errors.Is(err, model.ErrNotFound) && !errors.Is(err, model.ErrBadKey) && !errors.Is(err, model.ErrRefused)
}

// retrier is a graph.RetryPolicy with the defaults that suit a remote service.
type retrier graph.RetryPolicy

func newRetrier(p graph.RetryPolicy) retrier {
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 3)
	p.InitialWait, p.MaxWait = cmp.Or(p.InitialWait, time.Second), cmp.Or(p.MaxWait, time.Minute)
	if p.On == nil {
		p.On = Curable
	}
	return retrier(p)
}

func (r retrier) check() error {
	if r.MaxAttempts < 0 || r.InitialWait < 0 || r.MaxWait < 0 || r.Factor < 0 {
		return errors.New("the Policy has a negative time or count: use a positive one, or zero for the default")
	}
	return nil
}

// do calls try until it works. spent is true if it gave up on an error that it would
// otherwise have retried.
func (r retrier) do(ctx context.Context, try func() error) (spent bool, err error) {
	for attempts := 1; ; attempts++ {
		if err = try(); err == nil || react.Halts(ctx, err) || !r.On(err) {
			return false, err
		}
		asked := retryAfter(err)
		if attempts >= r.MaxAttempts || asked > r.MaxWait {
			return true, err
		}
		if observe.Replaying(ctx) {
			continue
		}
		select {
		case <-time.After(max(r.wait(attempts), asked)):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

func (r retrier) wait(attempts int) time.Duration {
	policy := graph.RetryPolicy(r)
	if policy.Jitter != 0 {
		return policy.Wait(attempts)
	}
	policy.Jitter = -1
	return time.Duration(float64(policy.Wait(attempts)) * (0.75 + rand.Float64()/2))
}

func retryAfter(err error) time.Duration {
	var asks interface{ RetryAfter() time.Duration }
	if errors.As(err, &asks) {
		return asks.RetryAfter()
	}
	return 0
}

// ModelRetryConfig configures ModelRetry. The zero value is ready to use.
type ModelRetryConfig struct {
	// Policy has other defaults here than on a node: waits from 1 s up to 60 s, each
	// varied by a quarter either way, and On is Curable.
	//
	// An error with a method RetryAfter() time.Duration is not retried sooner than it
	// says, and not at all if that is beyond MaxWait.
	Policy graph.RetryPolicy
	// Notice, unless nil, words a reply that ends the run when the attempts are used
	// up. By default the run fails, and can be resumed.
	Notice func(err error) string
}

type modelRetry struct {
	retrier retrier
	notice  func(error) string
}

// ModelRetry makes a failed model call again.
func ModelRetry(config ModelRetryConfig) react.Middleware {
	return modelRetry{newRetrier(config.Policy), config.Notice}
}

func (modelRetry) Name() string                      { return "ModelRetryMiddleware" }
func (m modelRetry) Validate([]model.ToolSpec) error { return m.retrier.check() }

func (m modelRetry) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (result react.ModelResult, _ error) {
	spent, err := m.retrier.do(ctx, func() (err error) {
		result, err = next(ctx, call)
		return err
	})
	if spent && m.notice != nil {
		return react.ModelResult{Message: model.Assistant(m.notice(err))}, nil
	}
	return result, err
}

// ToolRetryConfig configures ToolRetry. The zero value is ready to use.
type ToolRetryConfig struct {
	// Tools, unless empty, names the only tools to retry. The default is all but those
	// that are tool.InState: a retry of task or eval makes all its calls afresh, even
	// those that have taken effect.
	Tools []string
	// Policy is as in ModelRetryConfig.
	Policy graph.RetryPolicy
	// OnFailure, unless nil, replaces the last error when the attempts are used up.
	// That goes to the model, like any tool's error; pass tool.Fatal to fail the run.
	OnFailure func(err error) error
	// Unregistered allows Tools that a wrapper supplies; see react.Approval.
	Unregistered bool
}

type toolRetry struct {
	retrier retrier
	config  ToolRetryConfig
}

// ToolRetry calls a tool again when it returns an error, so use it for tools that
// are safe to repeat. What a failed attempt wrote to the state stays. A tool that is
// tool.AtMostOnce runs again only if its postcondition shows that the failed call did
// nothing, whatever the Policy says.
func ToolRetry(config ToolRetryConfig) react.Middleware {
	return toolRetry{newRetrier(config.Policy), config}
}

func (toolRetry) Name() string { return "ToolRetryMiddleware" }

func (m toolRetry) Validate(tools []model.ToolSpec) error {
	if m.config.Unregistered {
		return m.retrier.check()
	}
	return errors.Join(m.retrier.check(), checkToolNames("Tools", m.config.Tools, tools))
}

func (m toolRetry) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (result model.Message, _ error) {
	// A name that the agent does not know is most often the model's slip.
	wanted := slices.Contains(m.config.Tools, call.Name) || (len(m.config.Tools) == 0 && call.Tool != nil && !call.Tool.Contract().InState)
	if !wanted {
		return next(ctx, call)
	}
	spent, err := m.retrier.do(ctx, func() (err error) {
		result, err = next(ctx, call)
		return err
	})
	if spent && m.config.OnFailure != nil {
		err = cmp.Or(m.config.OnFailure(err), err)
	}
	return result, err
}
