package cli

import (
	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
)

func newBackup(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "backup [flags] FILE",
		Short: "Copy the database to a new file, even while threads run",
		Args:  one("FILE"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			if isPostgres(db.givenPath) {
				return usagef("backup copies a SQLite file: for PostgreSQL use `pg_dump --schema deepstep`, or `deepstep threads export`")
			}
			if err := db.open(cmd.Context()); err != nil {
				return err
			}
			if err := db.opened.(*sqlite.DB).Backup(cmd.Context(), args[0]); err != nil {
				return err
			}
			return say(cmd, "Backed up to %s.", args[0])
		}),
	}
}

func newExport(db *database) *cobra.Command {
	return &cobra.Command{
		Use:     "export [flags] [ID...]",
		Short:   "Print threads, or all of them, as unencrypted JSON Lines",
		Example: "  deepstep threads export ID > thread.jsonl",
		RunE: db.action(func(cmd *cobra.Command, ids []string) error {
			if err := db.open(cmd.Context()); err != nil {
				return err
			}
			return threads.Export(cmd.Context(), db.saver, cmd.OutOrStdout(), ids...)
		}),
	}
}
