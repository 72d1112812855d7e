package graph

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
)

// Cache holds the results of Cached nodes. Its methods are safe for concurrent
// use. Graphs that share one need distinct names. An error fails the node.
type Cache interface {
	Get(ctx context.Context, key string) (value []byte, found bool, err error)
	// Set keeps value for at most ttl, or without limit if that is zero.
	Set(ctx context.Context, key string, value []byte, ttl time.Duration) error
}

type cachePolicy struct {
	ttl time.Duration
	// key is nil when the key is the whole input.
	key       func(input any) string
	inputType reflect.Type
}

// Cached reuses a node's writes and routing whenever its input is one that it has
// succeeded on within ttl, on any thread. A zero ttl means for ever. The input is
// the state struct or a worker's argument: not a channel read through its handle,
// the run's context, or an answer. A task that has paused is therefore not cached;
// nor is one that writes an untracked channel.
func Cached(ttl time.Duration) NodeOption {
	return NodeOption{func(o *nodeOptions) { o.cache = &cachePolicy{ttl: ttl} }}
}

// CachedBy is Cached, with inputs counting as the same when key gives the same text.
func CachedBy[In any](ttl time.Duration, key func(In) string) NodeOption {
	return NodeOption{func(o *nodeOptions) {
		o.cache = &cachePolicy{ttl: ttl, inputType: reflect.TypeFor[In]()}
		if key != nil {
			o.cache.key = func(input any) string { return key(*input.(*In)) }
		}
	}}
}

func (c *compiler) checkCache(n *node, input reflect.Type) {
	if policy := n.policy.cache; policy.key != nil {
		if policy.inputType != input {
			c.problem("the cache key of node %q takes a %v: make it take a %v", n.name, policy.inputType, input)
		}
	} else if policy.inputType != nil {
		c.problem("the cache key of node %q has no function: pass one, or use Cached", n.name)
	} else if err := codec.Check(input); err != nil {
		c.problem("the input of node %q cannot be its cache key, so use CachedBy: %w", n.name, err)
	}
}

// recall finishes the task from the cache if it can, and returns its key.
func (r *run) recall(ctx context.Context, t *task) (key string, err error) {
	defer catch(&err)
	var input []byte
	if custom := t.node.policy.cache.key; custom != nil {
		input = []byte(custom(r.inputOf(t)))
	} else if input, err = marshal(r.inputOf(t)); err != nil {
		return "", fmt.Errorf("make the cache key: %w", err)
	}
	sum := sha256.Sum256(input)
	key = fmt.Sprintf("%s|%s|%s", r.config.Name, t.node.name, hex.EncodeToString(sum[:]))
	if t.progress != nil && (len(t.progress.asked) > 0 || t.progress.answered) {
		return key, nil
	}
	data, found, err := r.config.Cache.Get(ctx, key)
	if err != nil {
		return "", fmt.Errorf("read the cache: %w", err)
	}
	// An entry that an older version of the graph left may not fit, and is a miss.
	t.cached = found && r.replayResult(t, data)
	return key, nil
}

func (r *run) replayResult(t *task, data []byte) bool {
	var note journal.Note
	if unmarshal(data, &note) != nil {
		return false
	}
	writes, err := r.decodeWrites(note.Writes)
	routes := r.storedRoutes(note.Routes)
	for i := 0; err == nil && i < len(routes); i++ {
		err = r.checkRoute(&routes[i])
	}
	var added []string
	if err != nil || unmarshal(note.Value, &added) != nil {
		return false
	}
	// Under their old ids, the messages would replace those of the earlier run.
	renewed := make(map[string]string, len(added))
	for _, id := range added {
		renewed[id] = ids.Message()
	}
	for i := range writes {
		writes[i].Write = writes[i].Renamed(func(id string) string { return cmp.Or(renewed[id], id) })
	}
	t.phase, t.writes, t.routes = phaseDone, writes, routes
	return true
}

// addedMessages returns the generated ids of the messages that a task adds.
func (r *run) addedMessages(t *task) (added []string) {
	for _, w := range t.writes {
		if identifier, ok := w.Def().Kind.(channel.Identifier); ok {
			identifier.Announce(r.cells[w.index], w.Payload(), func(id string, _ any) {
				if ids.IsMessage(id) {
					added = append(added, id)
				}
			})
		}
	}
	return added
}

// memorize caches the task's result, unless it rests on somebody's answer or
// holds a write that cannot be stored.
func (r *run) memorize(ctx context.Context, t *task, key string) (err error) {
	untracked := func(w write) bool { return w.Def().Lifetime == channel.Untracked }
	if (t.progress != nil && t.progress.answered) || slices.ContainsFunc(t.writes, untracked) {
		return nil
	}
	defer catch(&err)
	note, err := resultNote(&t.record)
	if err != nil {
		return err
	}
	added, err := marshal(new(r.addedMessages(t)))
	if err != nil {
		return err
	}
	data, err := marshal(&journal.Note{Writes: note.Writes, Routes: note.Routes, Value: added})
	if err == nil {
		err = r.config.Cache.Set(ctx, key, data, t.node.policy.cache.ttl)
	}
	if err != nil {
		return fmt.Errorf("write the cache: %w", err)
	}
	return nil
}
