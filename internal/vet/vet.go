// Package vet carries, in a context, what model.Chat must show each request to.
package vet

import "context"

type key struct{}

// With returns a context that holds vetter. Package model names its method.
func With(ctx context.Context, vetter any) context.Context {
	return context.WithValue(ctx, key{}, vetter)
}

// From returns the context's vetter, or nil.
func From(ctx context.Context) any { return ctx.Value(key{}) }
