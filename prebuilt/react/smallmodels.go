package react

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/internal/mend"
)

// The repairs stand at three depths. Loops are watched for outside the wrappers, which
// may shorten the history. Retries are outside the guards, which must see each hint.
// Calls are mended in generate, which alone knows the tools that were really offered.

func (a *agent) allowRepairs(config Config) (err error) {
	switch {
	case !config.Repairs.Off:
		a.mender, err = mend.New(config.Repairs, a.specs)
	case config.Repairs.MaxRetries != 0 || config.Repairs.MaxRepeats != 0:
		err = errors.New("- the limits in Config.Repairs have no effect when it is Off: remove them, or Off")
	}
	return err
}

// callWatched asks for a turn's reply, and refuses one that carries on a loop.
func (a *agent) callWatched(ctx context.Context, messages []model.Message) (result ModelResult, err error) {
	call := ModelCall{Model: a.model, Request: model.Request{System: a.system, Messages: messages, Tools: a.specs}}
	var loop mend.Loop
	if a.mender != nil {
		loop = a.mender.Warn(ctx, messages, &call.Request)
	}
	if result, err = a.callModel(ctx, call); err == nil {
		err = loop.Stop(&result.Message)
	}
	return result, err
}

// retrying asks again, with a hint, for a reply that is of no use.
func (a *agent) retrying(next ModelHandler) ModelHandler {
	return func(ctx context.Context, call ModelCall) (result ModelResult, err error) {
		for attempt, after := 1, call.After; ; attempt++ {
			if result, err = next(ctx, call); a.mender == nil || Halts(ctx, err) {
				return result, err
			}
			var hint string
			if hint, err = a.mender.Retry(ctx, &call.Request, &result.Message, err, attempt); hint == "" {
				return result, err
			}
			call.After = mend.WithHint(after, hint)
		}
	}
}
