package journal

import (
	"strconv"
	"strings"
)

// TaskNamespaces returns where a task's subgraphs are saved, before any qualifier:
// those that start afresh with each call, and those that last as long as the thread.
func TaskNamespaces(namespace, node, task string) [2]string {
	perCall := strings.TrimPrefix(namespace+"|"+node+":"+task, "|")
	segments := strings.Split(perCall, "|")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ":")
	}
	return [2]string{perCall, strings.Join(segments, "|")}
}

// CallerOf returns a subgraph's namespace without the qualifier that tells it from
// the task's other calls.
func CallerOf(namespace string) string {
	cut := strings.LastIndexByte(namespace, '|')
	if cut < 0 {
		return namespace
	}
	last := namespace[cut+1:]
	if _, err := strconv.Atoi(last); err == nil || (strings.HasPrefix(last, "/") && !strings.Contains(last, ":")) {
		return namespace[:cut]
	}
	return namespace
}

// outlivesCalls reports whether a namespace is the root's or a PerThread subgraph's.
func outlivesCalls(namespace string) bool { return !strings.Contains(namespace, ":") }
