package graph

import (
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// program is a compiled graph without its Go types. It never changes.
type program struct {
	config Config

	defs []*channel.Def
	// indexOf and indexByName give a channel's place in defs.
	indexOf     map[*channel.Def]int
	indexByName map[string]int
	ephemeral   []int
	view        viewType

	start *node
	nodes map[string]*node
	// sorted holds the nodes by name, which is their write order.
	sorted []*node
	joins  []*joinEdge
	pauses pauses

	// unstorable says why the graph cannot be given a checkpointer, if it cannot.
	unstorable error
}

type node struct {
	name string
	// rank is the node's place in program.sorted.
	rank int
	// body is nil for Start, and for a stored node that the graph no longer has.
	body     body
	sendType reflect.Type
	// takesState is false for a worker that only Sends can run.
	takesState bool
	deferred   bool
	policy     policy
	children   []*program

	edges []*node
	// ends is true if an edge leads to End.
	ends    bool
	joins   []joinSource
	routers []router
	reach   reach
}

type router struct {
	body  body
	reach reach
}

// reach is the set of declared destinations. Nil allows any.
type reach map[string]bool

func (r reach) allows(name string) bool { return r == nil || r[name] }

type joinEdge struct {
	// sources are sorted.
	sources []string
	target  *node
}

type joinSource struct {
	edge  *joinEdge
	place int
}

// pauses are the static ones.
type pauses struct{ before, after map[*node]bool }

// Runnable is an *App of any state type.
type Runnable interface{ untyped() *program }

func programOf(r Runnable) *program {
	if r == nil {
		return nil
	}
	return r.untyped()
}
