// Package graph builds and runs typed graphs whose threads survive pauses and
// crashes.
//
// [New] starts a [StateGraph] over some channels (see package state). Its nodes
// read the state as a struct and return a [Command]: what to write, and where to
// go. [StateGraph.Compile] checks the graph and returns an [App].
//
// A run is a series of supersteps. All tasks of a step run in parallel on the
// same state. Their writes then apply together: first those of tasks that an edge
// or a goto triggered, by node name, and then those of Sends, in the order sent.
// The run ends when nothing is scheduled.
//
// With a checkpointer, every step is saved under a thread id, and [App.Resume]
// continues the thread in any process: after [Interrupt], a failure, a
// cancellation or a kill. Finished tasks do not run again. An unfinished task
// runs again from its start, so put side effects in [Effect].
//
// An App that is run with a node's context, and without [Thread], is a subgraph
// of that node: it shares the parent's thread, and its pauses pause the parent.
// When the node runs again, its calls are matched to the saved ones by their order.
// Where that varies, as between goroutines, make each in an Effect of its own name.
package graph
