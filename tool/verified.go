package tool

import (
	"context"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
)

// perform runs the function as the tool's contract asks.
func (r *running) perform(ctx context.Context) (model.Content, error) {
	switch c := r.tool.contract; {
	case c.AtMostOnce:
		return r.once(ctx)
	case c.Timeout > 0 || c.Postcondition:
		return r.try(ctx)
	}
	return r.tool.run(ctx, r.in)
}

// outcome is the saved end of a try.
type outcome struct {
	Content model.Content `json:"content,omitempty"`
	Failed  bool          `json:"failed,omitempty"`
	Error   string        `json:"error,omitempty"`
	Unknown bool          `json:"unknown,omitempty"`
	Absent  bool          `json:"absent,omitempty"`
}

// absentError is the failure of a try that is known to have done nothing.
type absentError struct{ error }

func (e absentError) Unwrap() error { return e.error }

// once makes each try an effect, and allows another only after an absentError.
func (r *running) once(ctx context.Context) (model.Content, error) {
	if _, inTask := graph.Info(ctx); !inTask {
		return r.try(ctx)
	}
	name := "call " + r.key()
	for {
		var began bool
		var failure error
		out, err := graph.Effect(ctx, name, func(ctx context.Context, attempt graph.Attempt) (out outcome, _ error) {
			run := r.try
			if began = true; attempt.Uncertain {
				run = r.recover
			}
			if out.Content, failure = run(ctx); failure == nil || halts(ctx, failure) {
				return out, failure
			}
			_, absent := errors.AsType[absentError](failure)
			return outcome{Failed: true, Error: failure.Error(), Unknown: errors.Is(failure, ErrOutcomeUnknown), Absent: absent}, nil
		})
		switch {
		case !began && errors.Is(err, graph.ErrMisuse):
			return nil, graph.Permanent(fmt.Errorf("%s has failed, may have taken effect all the same, and is not safe to repeat", r.call.Name))
		case err != nil && !halts(ctx, err):
			return nil, Fatal(err) // it could not be saved
		case !out.Failed:
			return out.Content, err
		case out.Absent && began:
			return nil, failure
		case out.Absent:
			continue // it is from before a restart, and a retry may have followed it
		case !began && out.Unknown:
			failure = unknownError{errors.New(out.Error)}
		case !began:
			failure = errors.New(out.Error)
		}
		// The engine refuses a name that has failed, whichever wrapper wants a retry.
		return nil, graph.Permanent(graph.Keep(ctx, name, func(context.Context) error { return failure }))
	}
}

// recover settles a call that began earlier and left no result.
func (r *running) recover(ctx context.Context) (model.Content, error) {
	cause := errors.New("it was interrupted before it returned")
	if r.tool.check == nil {
		return nil, r.unknown(ctx, cause)
	}
	found, err := r.verify(ctx)
	switch {
	case err != nil:
		return nil, r.unchecked(ctx, cause, err)
	case found.Holds:
		return tookEffect(cause, found), nil
	}
	r.note(ctx, "recovery", "repeated", nil)
	return r.try(ctx)
}

// try runs the function once, and then its postcondition.
func (r *running) try(ctx context.Context) (model.Content, error) {
	content, failure := within(ctx, r.tool.contract.Timeout, func(ctx context.Context) (model.Content, error) { return r.tool.run(ctx, r.in) })
	if halts(ctx, failure) {
		return nil, failure
	}
	// What timed out may be on its way still, so its absence proves nothing.
	pending := r.tool.contract.AtMostOnce && (timedOut(failure) || errors.Is(failure, ErrOutcomeUnknown))
	if r.tool.check == nil {
		if pending {
			failure = r.unknown(ctx, failure)
		}
		return content, failure
	}

	found, err := r.verify(ctx)
	switch {
	case err != nil && failure == nil:
		return nil, r.unchecked(ctx, errors.New("it reported success"), err)
	case err != nil:
		return nil, r.unchecked(ctx, failure, err)
	case found.Holds && failure == nil:
		return content, nil
	case found.Holds:
		return tookEffect(failure, found), nil
	case failure == nil:
		return nil, &PostconditionError{Tool: r.call.Name, Finding: found}
	case pending:
		return nil, r.unknown(ctx, fmt.Errorf("%w, and has not taken effect so far (%s)", failure, found.contrast()))
	}
	return nil, absentError{fmt.Errorf("%w (%s)", failure, found.contrast())}
}

func (r *running) verify(ctx context.Context) (Finding, error) {
	found, err := within(ctx, r.tool.contract.Timeout, func(ctx context.Context) (Finding, error) { return r.tool.check(ctx, r.in) })
	switch {
	case err != nil:
		r.note(ctx, observe.Verification, "unavailable", err)
	case found.Holds:
		r.note(ctx, observe.Verification, "holds", nil)
	default:
		r.note(ctx, observe.Verification, "unmet", errors.New(found.contrast()))
	}
	return found, err
}

func (f Finding) contrast() string { return fmt.Sprintf("expected %s, but saw %s", f.Expected, f.Seen) }

func tookEffect(cause error, found Finding) model.Content {
	return model.Text(fmt.Sprintf("The call gave no result (%v), but a check shows that it took effect: %s", cause, found.Seen))
}

// unchecked is the error of a call whose postcondition failed with err.
func (r *running) unchecked(ctx context.Context, cause, err error) error {
	if halts(ctx, err) {
		return err
	}
	return r.unknown(ctx, fmt.Errorf("%w, and the check of it failed: %w", cause, err))
}

func (r *running) unknown(ctx context.Context, cause error) error {
	r.note(ctx, "recovery", "unknown", cause)
	return unknownError{fmt.Errorf("the outcome of %s is unknown: %w. It may or may not have taken effect, "+
		"so find out before you call it again, or tell the user", r.call.Name, cause)}
}

func (r *running) note(ctx context.Context, policy, verdict string, cause error) {
	observe.Note(ctx, observe.Decision{Policy: policy, Verdict: verdict, Tool: r.call.Name, CallID: r.call.ID, Cause: cause})
}

// halts reports whether err stops the task. A resume then settles the call.
func halts(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || IsFatal(err) ||
		errors.Is(err, graph.ErrPaused) || errors.Is(err, graph.ErrToParent) || errors.Is(err, graph.ErrMisuse))
}
