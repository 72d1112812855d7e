package graph

import (
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/state"
)

// Migration opens a stored channel that no longer fits the graph. It applies when
// the graph has no channel of the stored name, or the stored data does not decode
// as that channel's type. Stored checkpoints are never rewritten: the next one
// holds the new form.
type Migration struct {
	from string
	// to is nil for a channel that is forgotten.
	to *channel.Def
	// convert reports false if data is not of the old type.
	convert func(data []byte) (value any, fits bool, err error)
	valid   bool
}

// Migrate turns what is stored under the name from, decoded as an Old, into the
// value of the channel to. Several migrations of one name are tried in order.
//
// It also converts pending writes, if to's updates have the type of its value.
// When a channel's meaning changes but its type does not, rename it.
func Migrate[Old, V, U any](from string, to state.Handle[V, U], convert func(Old) (V, error)) Migration {
	return Migration{from: from, to: channel.DefOf(to), valid: convert != nil && channel.DefOf(to) != nil,
		convert: func(data []byte) (any, bool, error) {
			var old Old
			if err := unmarshal(data, &old); err != nil {
				return nil, false, err
			}
			value, err := protect(func() (V, error) { return convert(old) })
			return &value, true, err
		}}
}

// Forget drops a stored channel that the graph no longer has.
func Forget(channel string) Migration { return Migration{from: channel, valid: true} }

func (c *compiler) checkMigrations() {
	for _, m := range c.config.Migrations {
		_, known := c.indexOf[m.to]
		i, current := c.indexByName[m.from]
		switch {
		case !m.valid:
			c.problem("the migration of %q lacks its channel or function: make it with Migrate or Forget", m.from)
		case m.to != nil && !known:
			c.problem("%q migrates to channel %q, which the graph lacks: pass it to graph.New", m.from, m.to.Name)
		case m.to == nil && current && c.defs[i].Lifetime != channel.Untracked:
			c.problem("channel %q is forgotten, but the graph still has it: remove one of the two", m.from)
		}
	}
}

// migrate is decode for data that does not fit, for the given reason. It returns
// a nil payload for a channel that is forgotten.
func (p *program) migrate(name string, data []byte, isValue bool, reason error) (index int, payload any, err error) {
	for _, m := range p.config.Migrations {
		switch {
		case m.from != name:
			continue
		case m.to == nil:
			return 0, nil, nil
		case !isValue && m.to.UpdateType != m.to.ValueType:
			return 0, nil, errors.New("only values can be migrated, so finish the step with the old graph first")
		}
		payload, fits, err := m.convert(data)
		if fits {
			return p.indexOf[m.to], payload, err
		}
		reason = fmt.Errorf("its migration does not fit: %w", err)
	}
	return 0, nil, reason
}
