package graph

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/stream"
)

// modeSet is a set of stream modes.
type modeSet uint8

const (
	modeValues modeSet = 1 << iota
	modeUpdates
	modeMessages
	modeCustom
	modeTasks
	modeCheckpoints
	modeDebug

	taskModes = modeTasks | modeDebug
)

var allModes = []stream.Mode{stream.Values, stream.Updates, stream.Messages, stream.Custom, stream.Tasks, stream.Checkpoints, stream.Debug}

func setOf(mode stream.Mode) modeSet {
	if i := slices.Index(allModes, mode); i >= 0 {
		return 1 << i
	}
	return 0
}

func (m modeSet) mode() stream.Mode { return allModes[bits.TrailingZeros8(uint8(m))] }

// sink is the consumer of a stream.
type sink struct {
	modes     modeSet
	subgraphs bool

	// The consumer answers each event on handled, or closes that to leave. Either
	// way it receives events until they are closed.
	events  chan stream.Event
	handled chan struct{}
	// turn keeps an answer from reaching another event's sender, and guards ended.
	turn  sync.Mutex
	ended bool

	mu sync.Mutex
	// messages holds the ids of those that have been sent, whole or in pieces.
	messages map[string]bool
}

func newSink(c *call) *sink {
	return &sink{
		modes:     cmp.Or(c.modes, modeUpdates),
		subgraphs: c.subgraphs,
		events:    make(chan stream.Event),
		handled:   make(chan struct{}, 1),
		messages:  map[string]bool{},
	}
}

// deliver returns once the consumer has handled the event, or has left.
func (s *sink) deliver(event stream.Event) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if !s.ended {
		s.events <- event
		<-s.handled
	}
}

// end tells the consumer that the run is over.
func (s *sink) end() {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.ended = true
	close(s.events)
}

// admit reports whether to send a piece or a whole of the message with this id.
func (s *sink) admit(id string, whole bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := s.messages[id]
	s.messages[id] = true
	return !whole || !sent
}

// audience is who listens to a run.
type audience struct {
	sinks []*sink
	// modes is the union of the sinks' modes.
	modes modeSet
}

func (a *audience) listen(s *sink) { a.sinks, a.modes = append(a.sinks, s), a.modes|s.modes }

// inheritAudience adds the parent's consumers that want to hear of subgraphs.
func (r *run) inheritAudience() {
	for _, s := range r.caller().run.sinks {
		if s.subgraphs {
			r.listen(s)
		}
	}
}
