package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/internal/version"
)

// addVersion adds the subcommand, and the flag that people try first.
func addVersion(root *cobra.Command) {
	root.Version = fmt.Sprintf("%s %s %s/%s", version.Deepstep(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version, and the Go and platform of this build",
		Args:  cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "deepstep version", root.Version)
			return err
		}),
	})
}
