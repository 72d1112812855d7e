package middleware

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

type modelFallback []model.Model

// ModelFallback gives a failed call to each of the models in turn, and returns the
// last one's error if all fail. Each turn starts again with the agent's own model.
// A ModelRetry that is listed after it retries each model before the next is tried.
func ModelFallback(models ...model.Model) react.Middleware {
	return modelFallback(slices.Clone(models))
}

func (modelFallback) Name() string { return "ModelFallbackMiddleware" }

func (models modelFallback) Validate([]model.ToolSpec) error {
	if len(models) == 0 || slices.Contains(models, nil) {
		return errors.New("pass one or more models, and none that is nil")
	}
	return nil
}

func (models modelFallback) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	result, err := next(ctx, call)
	for _, call.Model = range models {
		if err == nil || react.Halts(ctx, err) {
			break
		}
		result, err = next(ctx, call)
	}
	return result, err
}
