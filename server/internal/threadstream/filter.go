package threadstream

import (
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Filter is what one connection subscribes to.
type Filter struct {
	Channels []string
	// Namespaces are prefixes. A segment without a colon matches any task of that node.
	Namespaces [][]string
	// Depth is how far below a prefix events may come from.
	Depth *int
	// Since is the number of the last event that the client has.
	Since int64
}

var channels = []string{"values", "updates", "messages", "tools", "lifecycle", "input", "checkpoints", "tasks", "custom"}

// Check refuses a filter that is not valid.
func (f Filter) Check() error {
	switch {
	case len(f.Channels) == 0 || len(f.Channels) > web.MaxPage || len(f.Namespaces) > web.MaxPage:
		return web.Invalid("give 1 to %d channels, such as %q, and at most as many namespaces", web.MaxPage, channels)
	case f.Depth != nil && *f.Depth < 0:
		return web.Invalid("depth is negative: give 0 or more, or leave it out")
	case f.Since < 0 || f.Since >= 1<<53:
		return web.Invalid("since is %d: give the seq of an event, or leave it out", f.Since)
	}
	for _, channel := range f.Channels {
		if !slices.Contains(channels, channel) && !strings.HasPrefix(channel, "custom:") {
			return web.Invalid("there is no channel %.100q: use \"custom:NAME\" or one of %q", channel, channels)
		}
	}
	return nil
}

// Options returns how to read the log for the filter.
func (f Filter) Options() eventlog.Options {
	return eventlog.Options{
		After:  eventlog.Before(eventlog.Attempt(f.Since + 1)),
		States: slices.Contains(f.Channels, "values") || slices.Contains(f.Channels, "tasks"),
	}
}

// Through returns the number of the event that ends a run in the thread's nth attempt.
// No other of that attempt is as high.
func Through(attempt int64) int64 { return eventlog.Before(attempt+1) - 1 }

func (f Filter) wants(channel string, namespace []string) bool {
	family, _, _ := strings.Cut(channel, ":")
	if !slices.Contains(f.Channels, channel) && !slices.Contains(f.Channels, family) {
		return false
	}
	// The clients apply no depth without a namespace, and rely on the same here.
	return len(f.Namespaces) == 0 || slices.ContainsFunc(f.Namespaces, func(prefix []string) bool {
		below := len(namespace) - len(prefix)
		return below >= 0 && (f.Depth == nil || below <= *f.Depth) && slices.EqualFunc(prefix, namespace[:len(prefix)], fits)
	})
}

func fits(pattern, segment string) bool {
	node, _, _ := strings.Cut(segment, ":")
	return pattern == segment || pattern == node
}
