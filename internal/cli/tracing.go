package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/telemetry"
)

// traced switches tracing on if the environment asks for it. Its faults are only
// warnings, since the variables may be meant for other programs.
func traced(ctx context.Context, cmd *cobra.Command) (_ context.Context, flush func()) {
	t, err := telemetry.Start(ctx, telemetry.Config{Service: "deepstep", OnError: func(err error) { warn(cmd, "%v", err) }})
	if err != nil {
		warn(cmd, "%v (nothing is traced)", err)
		return ctx, func() {}
	}
	return t.Context(ctx), t.Close
}
