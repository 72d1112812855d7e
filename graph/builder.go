package graph

import (
	"context"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/state"
)

// StateGraph builds a graph whose nodes read the state as an S. Its methods
// record mistakes rather than return them; Compile reports them all.
type StateGraph[S any] struct{ blueprint }

type blueprint struct {
	channels []state.Channel
	nodes    []*nodeSpec
	edges    []*edgeSpec
	routers  []routerSpec
}

// body is user code, with its input as a pointer.
type body func(ctx context.Context, input any) (Command, error)

type nodeSpec struct {
	name string
	body body
	// sendType is the argument of a worker's Sends.
	sendType reflect.Type
	subgraph Runnable
	options  []NodeOption
}

type edgeSpec struct {
	from []string
	to   string
	join bool
}

type routerSpec struct {
	from         string
	body         body
	destinations []string
}

func untyped[In any](fn func(context.Context, In) (Command, error)) body {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, input any) (Command, error) { return fn(ctx, *input.(*In)) }
}

// New starts a graph with the given channels. S is a struct. Each of its fields
// shows the channel that its json tag, or else its name, names; a field tagged
// "-" shows none. A channel without a field is read through its handle.
func New[S any](channels ...state.Channel) *StateGraph[S] {
	return &StateGraph[S]{blueprint{channels: slices.Clone(channels)}}
}

// AddNode adds a node. Its name must not hold ':' or '|', or start with "__".
func (g *StateGraph[S]) AddNode(name string, fn func(context.Context, S) (Command, error), opts ...NodeOption) {
	g.nodes = append(g.nodes, &nodeSpec{name: name, body: untyped(fn), options: opts})
}

// AddWorker adds a node that takes an argument in place of the state, and returns
// the handle that sends it arguments. Only if In is S can an edge or a goto run
// it too.
func AddWorker[S, In any](g *StateGraph[S], name string, fn func(context.Context, In) (Command, error), opts ...NodeOption) Worker[In] {
	g.nodes = append(g.nodes, &nodeSpec{name: name, body: untyped(fn), sendType: reflect.TypeFor[In](), options: opts})
	return Worker[In]{name: name}
}

// AddSubgraph adds a node that runs child. The child starts with the values of
// the channels that both graphs have, and its writes to them become the node's.
// Its other channels stay its own.
func (g *StateGraph[S]) AddSubgraph(name string, child Runnable, opts ...NodeOption) {
	spec := &nodeSpec{name: name, subgraph: child, options: opts}
	if p := programOf(child); p != nil {
		spec.body = func(ctx context.Context, _ any) (Command, error) {
			_, err := p.invoke(ctx, &call{share: true})
			return Command{}, err
		}
	}
	g.nodes = append(g.nodes, spec)
}

// AddEdge runs to in the step after each run of from.
func (g *StateGraph[S]) AddEdge(from, to string) {
	g.edges = append(g.edges, &edgeSpec{from: []string{from}, to: to})
}

// AddJoin runs to once every source has run, in whichever steps, and then starts
// waiting again. If a router may skip a source, use plain edges to a Deferred
// node instead.
func (g *StateGraph[S]) AddJoin(sources []string, to string) {
	g.edges = append(g.edges, &edgeSpec{from: slices.Clone(sources), to: to, join: true})
}

// AddRouter calls route after each run of from, to choose what runs next. It sees
// the state with that task's writes, but not those of other tasks in the step. If
// destinations are given, it may choose only among them and End.
func (g *StateGraph[S]) AddRouter(from string, route func(context.Context, S) (Command, error), destinations ...string) {
	g.routers = append(g.routers, routerSpec{from: from, body: untyped(route), destinations: slices.Clone(destinations)})
}

// NodeOption configures a node.
type NodeOption struct{ apply func(*nodeOptions) }

type nodeOptions struct {
	policy
	deferred bool
	// destinations is nil if the node may go anywhere.
	destinations []string
	calls        []Runnable
}

// GoesTo declares the nodes that a node's Commands may go or send to, besides End.
// Compile then checks them, and diagrams show them.
func GoesTo(nodes ...string) NodeOption {
	return NodeOption{func(o *nodeOptions) { o.destinations = append(append([]string{}, o.destinations...), nodes...) }}
}

// Deferred makes a triggered node wait until no edge or goto has triggered any
// other, and then run once. A Send to it does not wait.
func Deferred() NodeOption { return NodeOption{func(o *nodeOptions) { o.deferred = true }} }

// Calls declares the graphs that a node's function runs as subgraphs, so that
// their state can be read and updated through the parent. They need distinct
// names.
func Calls(graphs ...Runnable) NodeOption {
	return NodeOption{func(o *nodeOptions) { o.calls = append(o.calls, graphs...) }}
}
