package handwritten

import (
	"context"
	"reflect"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

// Store writes value unless the channel holds it already, so that reading the same
// files at each run adds nothing to the thread.
func Store[V any](ctx context.Context, channel state.Handle[V, V], value V) error {
	old, err := channel.Read(ctx)
	if err != nil || reflect.DeepEqual(old, value) {
		return err
	}
	return graph.Write(ctx, channel.Write(value))
}
