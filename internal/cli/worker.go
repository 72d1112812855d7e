package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/temporal"
)

func newWorker(db *database) *cobra.Command {
	s := &serving{db: db}
	cmd := &cobra.Command{
		Use:   "worker --temporal HOST:PORT [flags]",
		Short: "Execute the runs that servers put on Temporal",
		Long: `Worker executes the runs that servers accept, as Temporal hands them out. Start as many as
you like, on any machines, with the servers' database, key, task queue and agent flags.
If one dies, its runs continue on the others.`,
		Example: `  deepstep serve --temporal temporal:7233 --db postgres://agents@db/agents
  deepstep worker --temporal temporal:7233 --db postgres://agents@db/agents --slots 2`,
		Args: cobra.NoArgs,
		RunE: db.action(func(cmd *cobra.Command, _ []string) error {
			if s.temporal.address == "" {
				return usagef("a worker takes its runs from Temporal: give the server's --temporal HOST:PORT")
			} else if s.config.Limits.Running < 1 {
				return usagef("--slots must be at least 1")
			}
			return s.run(cmd, func(cmd *cobra.Command, srv *server.Server) (func(context.Context) error, error) {
				fmt.Fprintf(cmd.OutOrStdout(), "Taking runs from the queue %q, %d at a time\n", s.temporal.queue, s.config.Limits.Running)
				return srv.Work, nil
			})
		}),
	}
	cmd.Flags().IntVar(&s.config.Limits.Running, "slots", 8, "execute at most `N` runs at once")
	s.addFlags(cmd.Flags())
	return cmd
}

type temporalFlags struct{ address, queue string }

func (t *temporalFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&t.address, "temporal", "", "pass runs from servers to workers through the Temporal at `HOST:PORT`")
	flags.StringVar(&t.queue, "task-queue", "deepstep", "use Temporal's task queue `NAME`")
}

// connect gives config its workers, if the flags ask for any.
func (t *temporalFlags) connect(cmd *cobra.Command, config *server.Config) (disconnect func(), _ error) {
	if t.address == "" {
		if cmd.Flags().Changed("task-queue") {
			return nil, usagef("--task-queue is Temporal's: add --temporal HOST:PORT")
		}
		return func() {}, nil
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("cannot read Temporal's settings (%w): mend temporal.toml or the TEMPORAL_ variables", err)
	}
	options.HostPort = t.address
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	c, err := client.DialContext(cmd.Context(), options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s (%w): check --temporal, or start one with `temporal server start-dev`", t.address, err)
	}
	config.Workers = temporal.New(c, temporal.Config{Queue: t.queue})
	return c.Close, nil
}
