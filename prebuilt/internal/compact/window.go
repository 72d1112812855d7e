package compact

import "github.com/deepstep-go/deepstep/model"

// WindowNow returns window, or less if m is a router that has less room at present.
func WindowNow(m model.Model, window int) int {
	if router, ok := m.(interface{ WindowNow() int }); ok {
		if now := router.WindowNow(); now > 0 {
			return min(window, now)
		}
	}
	return window
}
