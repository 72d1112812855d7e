// Package modelinfo asks a model who it is without contacting its server, which may be
// down, or one that nothing should reach without an approval.
package modelinfo

import (
	"context"

	"github.com/deepstep-go/deepstep/model"
)

// Known returns what m can say of itself at once. The providers give their names even
// to a cancelled call.
func Known(ctx context.Context, m model.Model) model.Info {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	info, _ := m.Describe(ctx)
	return info
}
