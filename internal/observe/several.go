package observe

import (
	"context"
	"reflect"
	"slices"
)

// several is more than one observer, outermost first.
type several []Observer

// With returns a context whose work o observes, beside ctx's observers of other types.
// A replay keeps its own alone, or it would no longer be known for one.
func With(ctx context.Context, o Observer) context.Context {
	if Replaying(ctx) {
		return ctx
	}
	others := slices.DeleteFunc(All[Observer](ctx), func(other Observer) bool { return reflect.TypeOf(other) == reflect.TypeOf(o) })
	if len(others) > 0 {
		o = append(several(others), o)
	}
	return context.WithValue(ctx, observerKey{}, o)
}

// All returns those of ctx's observers that are a T, outermost first.
func All[T any](ctx context.Context) (found []T) {
	o := From(ctx)
	if o == nil {
		return nil
	}
	all, ok := o.(several)
	if !ok {
		all = several{o}
	}
	for _, one := range all {
		if t, ok := one.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

func (s several) BeginRun(ctx context.Context, run Run) (context.Context, func(Outcome)) {
	return beginAll(ctx, s, Observer.BeginRun, run)
}

func (s several) BeginTask(ctx context.Context, task Task) (context.Context, func(Outcome)) {
	return beginAll(ctx, s, Observer.BeginTask, task)
}

func (s several) Note(ctx context.Context, event any) {
	for _, o := range s {
		o.Note(ctx, event)
	}
}

func beginAll[T any](ctx context.Context, s several, begin func(Observer, context.Context, T) (context.Context, func(Outcome)), work T) (context.Context, func(Outcome)) {
	ends := make([]func(Outcome), len(s))
	for i, o := range s {
		ctx, ends[i] = begin(o, ctx, work)
	}
	return ctx, func(outcome Outcome) {
		for _, end := range slices.Backward(ends) {
			end(outcome)
		}
	}
}
