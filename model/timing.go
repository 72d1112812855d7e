package model

import (
	"context"
	"time"
)

// Timing says where the time of one call went. A part that the provider does not
// report is zero.
type Timing struct {
	// Queue is the wait for a turn at the server.
	Queue time.Duration
	// Load is the time until the model was in memory and ready.
	Load time.Duration
	// Prompt is the time spent reading the prompt.
	Prompt time.Duration
	// Generate is the time spent writing the reply.
	Generate time.Duration
}

type timingKey struct{}

// WithTiming returns a context in which report hears the Timing of each call whose
// provider has one, on the calling goroutine and before Generate returns. Hooks
// that ctx already has are called after it.
func WithTiming(ctx context.Context, report func(Timing)) context.Context {
	return context.WithValue(ctx, timingKey{}, func(t Timing) {
		report(t)
		ReportTiming(ctx, t)
	})
}

// ReportTiming passes t to the hooks in ctx. A Model calls it at most once in
// each Generate.
func ReportTiming(ctx context.Context, t Timing) {
	if report, ok := ctx.Value(timingKey{}).(func(Timing)); ok {
		report(t)
	}
}
