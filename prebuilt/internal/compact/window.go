package compact

import (
	"context"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
)

// WindowNow returns window, or less if m is a router that has less room at present. A
// replay has the room that the recorded run had.
func WindowNow(ctx context.Context, m model.Model, window int) int {
	const name = "window"
	router, ok := m.(interface{ WindowNow() int })
	if !ok {
		return window
	}
	if observe.Replaying(ctx) {
		return observe.Pin(ctx, name, window)
	}
	if now := router.WindowNow(); now > 0 && now < window {
		return observe.Pin(ctx, name, now)
	}
	return window
}
