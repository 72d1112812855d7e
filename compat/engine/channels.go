package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// channel gives handles of different types one face.
type channel struct {
	state.Channel
	read func(context.Context) (any, error)
	// write and overwrite make their value from a mark.
	write, overwrite func(mark) state.Write
}

// mark is what a writer knows: who it is, the digest of what it has seen, and the
// peak among that.
type mark struct {
	name       string
	seed, peak int
}

func (m mark) label() []string { return []string{fmt.Sprintf("%s.%d", m.name, m.seed)} }

// plain is null now and then, since null must count as a write.
func (m mark) plain() *int {
	if m.seed%7 == 0 {
		return nil
	}
	return &m.seed
}

func adapt[V any](h state.Handle[V, V], value func(mark) V) channel {
	return channel{
		Channel:   h,
		read:      func(ctx context.Context) (any, error) { return h.Read(ctx) },
		write:     func(m mark) state.Write { return h.Write(value(m)) },
		overwrite: func(m mark) state.Write { return h.Overwrite(value(m)) },
	}
}

var channels = func() map[string]channel {
	highest := reducers.Func(func(a, b int) (int, error) { return max(a, b), nil })
	all := []channel{
		adapt(state.Reduce(trail, reducers.Append[string](), state.NoInput), mark.label),
		adapt(state.Reduce(peak, highest), func(m mark) int { return m.peak + 1 }),
		adapt(state.Value[*int](note), mark.plain),
	}
	for depth := range maxDepth + 1 {
		all = append(all,
			adapt(state.Reduce(private(log, depth), reducers.Append[string]()), mark.label),
			adapt(state.Reduce(private(sum, depth), reducers.Sum[int]()), func(m mark) int { return m.seed % 10 }),
			adapt(state.Value[*int](private(last, depth)), mark.plain),
			adapt(state.Ephemeral[*int](private(flash, depth)), mark.plain),
		)
	}
	byName := map[string]channel{}
	for _, c := range all {
		byName[c.Name()] = c
	}
	return byName
}()

func kindOf(name string) string { return strings.TrimRight(name, "0123456789") }

func (m mark) writes(names []string, overwrite bool) (all []state.Write) {
	for _, name := range names {
		if overwrite && kindOf(name) == log {
			all = append(all, channels[name].overwrite(m))
		} else {
			all = append(all, channels[name].write(m))
		}
	}
	return all
}

// values is a graph's state, by channel.
type values map[string]any

// set stores a value, with Go's nil list as the empty one.
func (v values) set(name string, value any) {
	if list, ok := value.([]string); ok && list == nil {
		value = []string{}
	}
	v[name] = value
}

func valuesOf(from state.Values) values {
	v := values{}
	for name, value := range from.All() {
		v.set(name, value)
	}
	return v
}
