package graph

import (
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/stream"
)

// qualifier returns the segment that tells a scope's next subgraph call from the
// task's others: none for the node's first, "1" for its second, and for a call
// inside Keep or Effect, that scope's path with "@1" and so on.
func (s *scope) qualifier() string {
	n := s.calls
	if s.calls++; n == 0 {
		return s.path
	}
	return strings.TrimPrefix(s.path+"@"+strconv.Itoa(n), "@")
}

func withoutTaskIDs(namespace stream.Namespace) stream.Namespace {
	bare := make(stream.Namespace, len(namespace))
	for i, segment := range namespace {
		bare[i], _, _ = strings.Cut(segment, ":")
	}
	return bare
}
