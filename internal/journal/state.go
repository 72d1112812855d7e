package journal

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
)

// State is the encoded content of every channel at one checkpoint.
type State struct {
	Frame  *Frame
	values map[string]value
	// owed holds one encoded list of Updates for each step that added some.
	owed     [][]byte
	owedSize int
	// replayCost is what reading the records since the base takes, in bytes.
	replayCost int
}

// A checkpoint holds whole values once replay costs snapshotFactor times what
// reading them would. Snapshots thus add at most a third to the bytes stored.
const (
	snapshotFactor = 3
	snapshotFloor  = 32 << 10
	// rowCost is the fixed work of reading a record, as a number of bytes.
	rowCost = 64
)

func newState() *State { return &State{Frame: &Frame{}, values: map[string]value{}} }

func (s *State) clone() *State {
	clone := *s
	clone.values, clone.owed = make(map[string]value, len(s.values)), slices.Clip(s.owed)
	for name, v := range s.values {
		clone.values[name] = v.shared()
	}
	return &clone
}

// Channels returns the sorted names of the channels that hold something.
func (s *State) Channels() []string { return slices.Sorted(maps.Keys(s.values)) }

// Value returns a channel's encoded value.
func (s *State) Value(channel string) []byte { return s.values[channel].bytes() }

// Items returns a channel's encoded items, if it is held as a list of them.
func (s *State) Items(channel string) [][]byte { return s.values[channel].items }

// Owed returns the writes that a subgraph will hand to its parent.
func (s *State) Owed() ([]Update, error) { return decodeOwed(s.owed) }

func decodeOwed(steps [][]byte) ([]Update, error) {
	var all []Update
	for _, data := range steps {
		var updates []Update
		if err := codec.Unmarshal(data, &updates); err != nil {
			return nil, err
		}
		all = append(all, updates...)
	}
	return all, nil
}

// joinOwed encodes what several steps owe as one list, or gives nil for none.
func joinOwed(steps [][]byte) ([]byte, error) {
	all, err := decodeOwed(steps)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return codec.Marshal(&all)
}

// apply moves s to checkpoint c. source is the state that c inherits from.
func (s *State) apply(c *Checkpoint, source *State) error {
	if c.Frame != nil {
		s.Frame = c.Frame
	}
	if c.voidsOwed() {
		s.owed, s.owedSize = nil, 0
	}
	var written []byte
	for i := range c.Changes {
		change := &c.Changes[i]
		data, err := s.change(change, source)
		if err != nil {
			return fmt.Errorf("checkpoint %d, channel %q: %w", c.Seq, change.Channel, err)
		}
		if c.OwedPatched {
			written = appendWritten(written, data, change.Items)
		}
	}
	owed := c.Owed
	if c.OwedPatched {
		var err error
		if owed, err = applyPatch(written, owed); err != nil {
			return fmt.Errorf("checkpoint %d: %w", c.Seq, err)
		}
	}
	if len(owed) > 0 {
		s.owed, s.owedSize = append(s.owed, owed), s.owedSize+len(owed)
	}
	return nil
}

func appendWritten(written, data []byte, items [][]byte) []byte {
	written = append(written, data...)
	for _, item := range items {
		written = append(written, item...)
	}
	return written
}

func (s *State) change(c *Change, source *State) ([]byte, error) {
	switch c.Op {
	case Clear:
		delete(s.values, c.Channel)
		return nil, nil
	case Inherit:
		v, ok := source.lookup(c.Channel)
		if !ok {
			return nil, errors.New("the parent graph has no value to inherit")
		}
		s.values[c.Channel] = v.shared()
		return nil, nil
	default:
		v, data, err := s.values[c.Channel].apply(c)
		s.values[c.Channel] = v
		return data, err
	}
}

func (s *State) lookup(channel string) (value, bool) {
	if s == nil {
		return value{}, false
	}
	v, ok := s.values[channel]
	return v, ok
}

// advance applies a checkpoint that holds no patch, and then rewrites it into
// its shortest form: with patches, or whole if replay has become too costly.
func (s *State) advance(c *Checkpoint, source *State) error {
	patches, err := s.patches(c.Changes)
	if err != nil {
		return err
	}
	if err := s.apply(c, source); err != nil {
		return err
	}
	if size := s.size(); s.replayCost > snapshotFactor*size+snapshotFloor && size < checkpoint.MaxRecordSize/2 {
		return s.snapshot(c)
	}
	c.patchOwed()
	for i, patch := range patches {
		if c.Changes[i].Op == Set {
			c.Changes[i].Op, c.Changes[i].Data = Patch, patch
		} else {
			c.Changes[i].Op, c.Changes[i].Data = PatchKey, patch
		}
	}
	return nil
}

// patchOwed shortens what c owes, which mostly repeats its changes. Those must hold
// no patch yet.
func (c *Checkpoint) patchOwed() {
	if len(c.Owed) < minPatched {
		return
	}
	var written []byte
	for _, change := range c.Changes {
		written = appendWritten(written, change.Data, change.Items)
	}
	if patch := patchFor(written, c.Owed); patch != nil {
		c.Owed, c.OwedPatched = patch, true
	}
}

// patches returns, by index, the changes that are shorter as patches on s.
func (s *State) patches(changes []Change) (map[int][]byte, error) {
	var patches map[int][]byte
	for i, c := range changes {
		old, ok := s.values[c.Channel]
		// After an Inherit, the value to patch is not the one in s.
		if !ok || len(c.Data) < minPatched || inherits(changes[:i], c.Channel) {
			continue
		}
		var base []byte
		if c.Op == Set {
			base = old.bytes()
		} else {
			entries, err := old.asMap()
			if err != nil {
				return nil, err
			}
			s.values[c.Channel], base = entries, entries.entry(c.Key)
		}
		if patch := patchFor(base, c.Data); patch != nil {
			if patches == nil {
				patches = map[int][]byte{}
			}
			patches[i] = patch
		}
	}
	return patches, nil
}

// inherits reports whether changes inherit the channel. Such changes come first.
func inherits(changes []Change, channel string) bool {
	for _, c := range changes {
		if c.Op != Inherit {
			break
		}
		if c.Channel == channel {
			return true
		}
	}
	return false
}

func (s *State) size() int {
	size := s.owedSize
	for _, v := range s.values {
		size += v.size
	}
	return size
}

// snapshot makes c hold all of s, so that replay can start from it.
func (s *State) snapshot(c *Checkpoint) (err error) {
	c.Base, c.Frame, c.Changes, c.Owed, c.OwedPatched = 0, s.Frame, nil, nil, false
	for _, name := range s.Channels() {
		c.Changes = append(c.Changes, Change{Channel: name, Data: s.Value(name)})
	}
	s.replayCost = 0
	c.Owed, err = joinOwed(s.owed)
	return err
}

// count adds a stored checkpoint to the cost of replay.
func (s *State) count(e *entry) {
	if e.checkpoint.Base != 0 {
		s.replayCost += e.size + rowCost
	}
}
