// Package sight lets a guard hide entries from ls, glob and grep. It travels in the
// context of one call, so it reaches the tools whichever middleware offers them.
package sight

import (
	"context"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// Verdict is what a search may do with an entry.
type Verdict uint8

const (
	// Shown entries are treated as usual.
	Shown Verdict = iota
	// Withheld entries are listed, but not searched until a call names them.
	Withheld
	// Hidden entries leave no trace, but may hold others that are shown.
	Hidden
	// Sealed entries are hidden with all that they hold.
	Sealed
)

// Filter judges the entries that one call comes across, one at a time.
type Filter func(context.Context, backend.Entry) Verdict

type key struct{}

type offer struct {
	filter Filter
	taken  atomic.Bool
}

// With returns a context that carries filter. taken reports whether a tool has asked
// for it, which one that knows nothing of this package has not.
func With(ctx context.Context, filter Filter) (_ context.Context, taken func() bool) {
	o := &offer{filter: filter}
	return context.WithValue(ctx, key{}, o), o.taken.Load
}

// From returns the filter in ctx, or one that shows everything.
func From(ctx context.Context) Filter {
	o, ok := ctx.Value(key{}).(*offer)
	if !ok {
		return func(context.Context, backend.Entry) Verdict { return Shown }
	}
	o.taken.Store(true)
	return o.filter
}
