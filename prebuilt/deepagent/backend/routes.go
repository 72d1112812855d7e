package backend

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/pathtree"
	"github.com/deepstep-go/deepstep/state"
)

// CompositeConfig describes a [Composite].
type CompositeConfig struct {
	// Default holds every path that no route does, and runs the commands. It is
	// required.
	Default Backend

	// Routes gives directories, such as "/memories/", to other backends. The
	// longest match wins, by whole segments, and its backend sees it as "/".
	Routes map[string]Backend

	// ArtifactsRoot is the directory in which the harness keeps large results
	// and old messages. Empty means that of Default, which is usually "/".
	ArtifactsRoot string
}

// Composite joins backends into one tree, and has the channels of them all. It
// copies the routes, and does not close its parts. Ask [CanExecute] and
// [CanDelete] what it is able to do.
func Composite(config CompositeConfig) (Backend, error) {
	if config.Default == nil {
		return nil, errors.New("backend: CompositeConfig.Default is nil: set it, to State() for example")
	}
	artifacts, err := Clean(cmp.Or(config.ArtifactsRoot, ArtifactsRoot(config.Default)))
	if err != nil {
		return nil, fmt.Errorf("backend: CompositeConfig.ArtifactsRoot: %w", err)
	}
	routes, err := cleanRoutes(config.Routes)
	if err != nil {
		return nil, fmt.Errorf("backend: CompositeConfig.Routes: %w", err)
	}
	c := &composite{artifacts: artifacts}
	c.attach("/", config.Default)
	for _, dir := range slices.Sorted(maps.Keys(routes)) {
		c.attach(dir, routes[dir])
	}
	if err := c.gatherChannels(); err != nil {
		return nil, fmt.Errorf("backend: CompositeConfig.Routes: %w", err)
	}
	return c, nil
}

func cleanRoutes(given map[string]Backend) (map[string]Backend, error) {
	routes := map[string]Backend{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch dir, err := Clean(name); {
		case err != nil:
			return nil, err
		case dir == "/":
			return nil, fmt.Errorf("%q is the root: set Default instead", name)
		case given[name] == nil:
			return nil, fmt.Errorf("%q has a nil backend: give it one, or leave it out", name)
		case routes[dir] != nil:
			return nil, fmt.Errorf("%s is spelled in two ways: keep one", dir)
		default:
			routes[dir] = given[name]
		}
	}
	return routes, nil
}

// attach puts b at dir, over whatever was there. A composite is taken apart, so
// that its routes count as routes of the whole.
func (c *composite) attach(dir string, b Backend) {
	c.mounts = slices.DeleteFunc(c.mounts, func(m mount) bool { return pathtree.Within(m.dir, dir) })
	parts := []mount{{"/", b}}
	if nested, ok := b.(*composite); ok {
		parts = nested.mounts
	}
	for _, part := range parts {
		c.mounts = append(c.mounts, mount{path.Join(dir, part.dir), part.Backend})
	}
	slices.SortFunc(c.mounts, func(a, b mount) int { return strings.Compare(b.dir, a.dir) })
}

func (c *composite) gatherChannels() error {
	inState := ""
	for _, m := range c.mounts {
		provider, ok := m.Backend.(interface{ Channels() []state.Channel })
		if !ok {
			continue
		}
		for _, channel := range provider.Channels() {
			if channel.Name() == Files.Name() {
				if inState != "" {
					return fmt.Errorf("%s and %s both use State, so they would show the same files: use it once, at a directory above both", m.dir, inState)
				}
				inState = m.dir
			}
			c.channels = append(c.channels, channel)
		}
	}
	return nil
}

// ArtifactsRoot returns the directory of b in which the harness keeps large
// results and old messages: "/", unless a composite sets another.
func ArtifactsRoot(b Backend) string {
	if c, ok := b.(*composite); ok {
		return c.artifacts
	}
	return "/"
}

// Default returns the backend that holds whatever no route of b does: b itself, unless
// it is a composite.
func Default(b Backend) Backend {
	if c, ok := b.(*composite); ok {
		return c.owner("/").Backend
	}
	return b
}

// Routes returns a copy of a composite's routes, by clean path. Other backends
// have none.
func Routes(b Backend) map[string]Backend {
	routes := map[string]Backend{}
	if c, ok := b.(*composite); ok {
		for _, m := range c.mounts {
			routes[m.dir] = m.Backend
		}
		delete(routes, "/")
	}
	return routes
}

// Routed reports whether path is at or below a route of b, and so not on the
// default backend, where commands run.
func Routed(b Backend, path string) bool {
	c, ok := b.(*composite)
	path, err := Clean(path)
	return ok && err == nil && c.owner(path).dir != "/"
}
