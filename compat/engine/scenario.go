package main

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
)

// scenario is a graph and the calls to make on one of its threads. It is all that
// the two interpreters share.
type scenario struct {
	Seed  uint64     `json:"seed"`
	Graph *blueprint `json:"graph"`
	Calls []call     `json:"calls"`
}

// blueprint describes a graph. Its nodes have no logic of their own: what they
// write and where they go follows from a digest of everything that they have seen,
// so one wrong read changes all that comes after it.
type blueprint struct {
	Depth int `json:"depth"`
	// Channels are named by kind. A depth after the kind makes one private.
	Channels []string    `json:"channels"`
	Nodes    []*node     `json:"nodes"`
	Edges    [][2]string `json:"edges"`
	Joins    []join      `json:"joins,omitempty"`
	// Entry holds the choices of a router on the start node.
	Entry []route `json:"entry,omitempty"`
	// Retention is "thread", "none" or, for one state per call, empty.
	Retention string `json:"retention,omitempty"`
	pauses
}

type pauses struct {
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

type join struct {
	Sources []string `json:"sources"`
	Target  string   `json:"target"`
}

// node lists what a node does, in the order in which it does it.
type node struct {
	Name     string `json:"name"`
	Deferred bool   `json:"deferred,omitempty"`
	Emits    bool   `json:"emits,omitempty"`
	Asks     int    `json:"asks,omitempty"`
	// Child is called Calls times, or if that is zero, is the node.
	Child *blueprint `json:"child,omitempty"`
	Calls int        `json:"calls,omitempty"`
	// Parent is where the node sends its graph's parent, on two runs in three.
	Parent     *route   `json:"parent,omitempty"`
	Writes     []string `json:"writes,omitempty"`
	Overwrites bool     `json:"overwrites,omitempty"`
	// Goto and Router each hold choices, of which a run takes one.
	Goto   []route `json:"goto,omitempty"`
	Router []route `json:"router,omitempty"`
}

func (n *node) isSubgraph() bool { return n.Child != nil && n.Calls == 0 }

func (n *node) keepsChild() bool { return n.Child != nil && n.Child.Retention == "thread" }

type route struct {
	Nodes []string `json:"nodes,omitempty"`
	Sends []string `json:"sends,omitempty"`
	// Back marks a loop, which is taken only while the peak is below call.Laps.
	Back bool `json:"back,omitempty"`
}

// walk visits the nodes of b and of every graph below it.
func (b *blueprint) walk(visit func(*blueprint, *node)) {
	for _, n := range b.Nodes {
		visit(b, n)
		if n.Child != nil {
			n.Child.walk(visit)
		}
	}
}

// waits reports whether a node is deferred, or the target of a join.
func (b *blueprint) waits(name string) bool {
	return slices.ContainsFunc(b.Nodes, func(n *node) bool { return n.Deferred && n.Name == name }) ||
		slices.ContainsFunc(b.Joins, func(j join) bool { return j.Target == name })
}

// The kinds of channel. Trail, peak and note are shared with subgraph nodes.
const (
	trail = "trail" // appends; a subgraph does not inherit it
	peak  = "peak"  // keeps the highest number, and so counts laps
	note  = "note"  // plain
	log   = "log"   // appends
	sum   = "sum"   // adds
	last  = "last"  // plain
	flash = "flash" // ephemeral
)

func private(kind string, depth int) string { return kind + strconv.Itoa(depth) }

// The kinds of call.
const (
	input  = "input"
	resume = "resume"
	update = "update"
)

type call struct {
	Kind string `json:"kind"`
	// Stream chooses between a stream's events and a plain call's result.
	Stream bool `json:"stream,omitempty"`
	// At counts the root's checkpoints from 1, oldest first. Zero is the head.
	At int `json:"at,omitempty"`
	// Inside names the pending node whose subgraph an update addresses.
	Inside string `json:"inside,omitempty"`
	As     string `json:"as,omitempty"`
	// Writes are the channels that the caller writes, with values made from Seed.
	Writes []string `json:"writes,omitempty"`
	Seed   int      `json:"seed"`
	Goto   []string `json:"goto,omitempty"`
	// Answers are keyed by question. If Bare, the only one is given without its id.
	Answers map[string]int `json:"answers,omitempty"`
	Bare    bool           `json:"bare,omitempty"`
	// Fail names the nodes that fail during this call.
	Fail  []string `json:"fail,omitempty"`
	Laps  int      `json:"laps"`
	Limit int      `json:"limit,omitempty"`
	// Mend has the runner correct a fault of LangGraph's for this call: it runs the
	// finished tasks of a stopped subgraph again.
	Mend bool `json:"mend,omitempty"`
	// Durability applies to Deepstep only. What is saved must not depend on it.
	Durability string `json:"durability,omitempty"`
	pauses
}

func (c call) amends() bool { return c.Kind == resume && len(c.Writes)+len(c.Goto) > 0 }

// digest reduces JSON values to a small number, as runner.py does.
func digest(parts ...any) int {
	hash := sha256.Sum256(encode(parts))
	return int(binary.BigEndian.Uint32(hash[:]) % 1_000_000)
}

// encode is for values that are known to be plain data.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
