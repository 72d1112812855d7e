package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/server"
)

func newInspect(db *database) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "inspect [flags]",
		Short: "Browse a database's threads in a web page, read-only",
		Long: `Inspect shows the threads of any Deepstep database in a web page: their conversations,
files and checkpoints. It needs neither the program that wrote them nor a model, and does
not change the file. Other processes may go on running threads in it.

It listens on loopback. Any other address needs DEEPSTEP_API_KEY, which the page asks for.`,
		Example: "  deepstep inspect\n  deepstep inspect --db agents.db --addr localhost:0",
		Args:    cobra.NoArgs,
		RunE: db.action(func(cmd *cobra.Command, _ []string) error {
			db.readOnly = true
			if err := db.open(cmd.Context()); err != nil {
				return err
			}
			srv, err := server.NewInspector(db.saver)
			if err != nil {
				return err
			}
			listener, err := srv.Listen(address)
			if err != nil {
				return fmt.Errorf("--addr: %w", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Inspecting %s at http://%s/ui/\n", db.path(), listener.Addr())
			return srv.Serve(cmd.Context(), listener)
		}),
	}
	cmd.Flags().StringVar(&address, "addr", "127.0.0.1:2025", "listen on `HOST:PORT`; port 0 picks a free one")
	return cmd
}
