package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/server"
)

// servedGraph is the id under which clients find the agent.
const servedGraph = "agent"

// serving is what the flags of serve or worker say.
type serving struct {
	db       *database
	agent    setup.Flags
	temporal temporalFlags
	address  string
	config   server.Config
}

func newServe(db *database) *cobra.Command {
	s := &serving{db: db}
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve a deep agent to LangGraph's clients",
		Long: `Serve offers the agent that run would build, under the graph id "agent", in the protocol
that LangGraph's clients speak. A run that it has accepted continues after a restart.

It listens on loopback. Any other address needs DEEPSTEP_API_KEY, which clients must
then send in the header x-api-key.`,
		Example: `  deepstep serve --dir . --approve write_file,edit_file,delete
  deepstep serve --origin http://localhost:5173
  DEEPSTEP_API_KEY=$(cat key) deepstep serve --addr :2024 --db agents.db`,
		Args: cobra.NoArgs,
		RunE: db.action(func(cmd *cobra.Command, _ []string) error { return s.run(cmd, s.serve) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&s.address, "addr", "127.0.0.1:2024", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringSliceVar(&s.config.Origins, "origin", nil, "let web pages from `URL,...` call the server (repeatable)")
	flags.StringSliceVar(&s.config.Hosts, "host", nil, "answer only to `NAME,...` and to loopback's names (repeatable)")
	s.addFlags(flags)
	return cmd
}

// addFlags adds those that serve and worker share.
func (s *serving) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&s.config.Limits.Drain, "drain", 20*time.Second, "when told to stop, give runs `DURATION` to finish")
	s.temporal.add(flags)
	s.agent.AddAll(flags)
}

// run builds the agent and its server. Start takes up the process's role, and returns its work.
func (s *serving) run(cmd *cobra.Command, start func(*cobra.Command, *server.Server) (work func(context.Context) error, _ error)) error {
	ctx := cmd.Context()
	if s.config.Limits.Drain <= 0 {
		return usagef("--drain must be positive: write it like 30s")
	}
	settings, err := s.agent.Apply(setup.Default())
	if err != nil {
		return err
	}
	s.config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	disconnect, err := s.temporal.connect(cmd, &s.config)
	if err != nil {
		return err
	}
	defer disconnect()
	blueprint, err := setup.Open(ctx, settings, s.db.ownFiles())
	if err != nil {
		return err
	}
	defer blueprint.Close()
	blueprint.Config.Graph.RecursionLimit = settings.RecursionLimit
	srv, err := s.build(cmd, blueprint)
	if err != nil {
		return err
	}
	work, err := start(cmd, srv)
	if err != nil {
		return err
	}
	for _, note := range blueprint.Notes {
		warn(cmd, "%s", note)
	}
	warn(cmd, "%s; threads in %s", settings, s.db.path())
	defer context.AfterFunc(ctx, func() {
		warn(cmd, "stopping: runs have %v to finish, and the rest continue at the next start (Ctrl-C again stops at once)", s.config.Limits.Drain)
	})()
	return work(ctx)
}

func (s *serving) serve(cmd *cobra.Command, srv *server.Server) (func(context.Context) error, error) {
	listener, err := srv.Listen(s.address)
	if err != nil {
		return nil, fmt.Errorf("--addr: %w", err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Serving the graph %q at http://%s\n", servedGraph, listener.Addr())
	warn(cmd, "the inspector is at http://%s/ui/", listener.Addr())
	if s.config.Workers != nil {
		warn(cmd, "runs wait for a `deepstep worker` with the same --temporal, --task-queue and --db")
	}
	return func(ctx context.Context) error { return srv.Serve(ctx, listener) }, nil
}

// flagTerms words the server's complaints about its Config as complaints about flags.
var flagTerms = strings.NewReplacer("the server is not valid:\n- ", "", "\n- ", "; ", "Config.Origins", "--origin", "Config.Hosts", "--host")

func (s *serving) build(cmd *cobra.Command, blueprint *setup.Blueprint) (*server.Server, error) {
	if err := s.db.create(cmd.Context()); err != nil {
		return nil, err
	}
	tables, store := s.db.forServer()
	// The store is never encrypted, so whoever gave a key gets none.
	if s.db.saver == checkpoint.Saver(s.db.opened) {
		blueprint.Config.Graph.Store = store
	}
	agent, err := blueprint.Build(cmd.Context(), s.db.saver)
	if err != nil {
		return nil, err
	}
	config := s.config
	config.Graphs, config.Tables = map[string]graph.Runnable{servedGraph: agent}, tables
	config.RunOptions = func(run server.Run) ([]graph.Option, error) {
		return nil, s.checkMaker(context.WithoutCancel(cmd.Context()), run.Thread)
	}
	srv, err := server.New(config)
	if err != nil {
		return nil, usagef("%s", flagTerms.Replace(err.Error()))
	}
	return srv, nil
}

// checkMaker keeps the server's agent off a thread that has a folder and approvals of
// its own. Under other rules, a call that waits there might run unasked.
func (s *serving) checkMaker(ctx context.Context, id string) error {
	thread, err := s.db.saver.Thread(ctx, id)
	if _, unsaved := errors.AsType[*checkpoint.NotFoundError](err); unsaved {
		return nil
	} else if err == nil && setup.Made(thread) {
		return fmt.Errorf("thread %q has its own settings, from `deepstep run`: continue it with that command, or start another", id)
	}
	return err
}
