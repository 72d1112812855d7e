package cli

import "github.com/spf13/cobra"

func newThreads(db *database) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "threads",
		Short: "Read and look after the threads in any Deepstep database",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newList(db), newShow(db), newHistory(db), newFiles(db), newTrajectory(db), newDelete(db), newPrune(db), newBackup(db), newExport(db), newImport(db))
	return cmd
}
