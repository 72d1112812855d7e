// Package statefiles finds the thread's own files in a backend's tree.
package statefiles

import (
	"context"
	"path"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// Channels returns those that b keeps its data in, if any.
func Channels(b backend.Backend) []state.Channel {
	if provider, ok := b.(react.ChannelProvider); ok {
		return provider.Channels()
	}
	return nil
}

// Dir returns where b shows the files of the thread, or "" if it has none.
func Dir(b backend.Backend) string {
	if !slices.ContainsFunc(Channels(b), func(c state.Channel) bool { return c.Name() == backend.Files.Name() }) {
		return ""
	}
	for dir, part := range backend.Routes(b) {
		if inner := Dir(part); inner != "" {
			return path.Join(dir, inner)
		}
	}
	return "/"
}

// Only reports whether b has no files but the thread's.
func Only(b backend.Backend) bool { return Dir(b) == "/" && len(backend.Routes(b)) == 0 }

// Conflicts is backend.Conflicts with the paths that the tools show, given Dir's result.
func Conflicts(ctx context.Context, dir string) ([]backend.Conflict, error) {
	if dir == "" {
		return nil, nil
	}
	conflicts, err := backend.Conflicts(ctx)
	for i, c := range conflicts {
		conflicts[i] = backend.Conflict{Path: path.Join(dir, c.Path), Copy: path.Join(dir, c.Copy)}
	}
	return conflicts, err
}
