package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint/threads"
)

func newBackup(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "backup [flags] FILE",
		Short: "Copy the database to a new file, even while threads run",
		Args:  one("FILE"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			if err := db.open(); err != nil {
				return err
			}
			if err := db.file.Backup(cmd.Context(), args[0]); err != nil {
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
			if err := db.open(); err != nil {
				return err
			}
			return threads.Export(cmd.Context(), db.saver, cmd.OutOrStdout(), ids...)
		}),
	}
}

func newImport(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "import [flags] FILE",
		Short: "Add the threads of an export; - reads standard input",
		Args:  one("FILE"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			in := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("cannot read the export (%w): check its path", err)
				}
				defer file.Close()
				in = file
			}
			// Input that is no export at all must not leave a new database behind.
			buffered := bufio.NewReader(in)
			if start, err := buffered.Peek(1); err != nil || start[0] != '{' {
				return fmt.Errorf("%s is not an export: make one with `deepstep threads export`", args[0])
			}
			if err := db.create(); err != nil {
				return err
			}
			ids, err := threads.Import(cmd.Context(), db.saver, buffered)
			for _, id := range ids {
				err = errors.Join(err, say(cmd, "Imported %s.", id))
			}
			return err
		}),
	}
}
