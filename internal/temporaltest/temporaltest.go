// Package temporaltest starts a real Temporal development server on loopback, for tests.
package temporaltest

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/exec"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
)

// Start starts the temporal that is on PATH, in memory. The caller stops it.
func Start(ctx context.Context) (*testsuite.DevServer, error) {
	// Without a path the SDK would download one.
	path, err := exec.LookPath("temporal")
	if err != nil {
		return nil, fmt.Errorf("install Temporal's command line, such as conda-forge's temporalio-cli: %w", err)
	}
	return testsuite.StartDevServer(ctx, testsuite.DevServerOptions{
		ExistingPath:  path,
		ClientOptions: &client.Options{Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}
