package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/state"
)

func newHistory(db *database) *cobra.Command {
	var (
		namespace string
		limit     uint
		asJSON    bool
	)
	cmd := &cobra.Command{
		Use:   "history [flags] ID",
		Short: "List a thread's checkpoints, newest first",
		Args:  one("ID"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			if _, err := db.thread(ctx, args[0]); err != nil {
				return err
			}
			table, count := newTable(out), uint(0)
			for view, err := range threads.History(ctx, db.saver, state.Ref{Thread: args[0], Namespace: namespace}) {
				switch {
				case err != nil:
				case asJSON:
					// With the values, the output would grow with the square of the thread.
					err = safe.WriteJSON(out, struct {
						threads.View
						Values any `json:"values,omitempty"`
					}{View: view})
				default:
					if count == 0 {
						fmt.Fprintln(table, "CHECKPOINT\tPARENT\tSTEP\tSOURCE\tSAVED\tCHANGED\tNEXT")
					}
					fmt.Fprintln(table, historyRow(view))
				}
				if err != nil {
					_ = table.Flush() // what could be read is still of use
					return err
				}
				if count++; count == limit {
					break
				}
			}
			return table.Flush()
		}),
	}
	cmd.Flags().StringVar(&namespace, "ns", "", "list those of the sub-agent or subgraph in `NAMESPACE`")
	cmd.Flags().UintVar(&limit, "limit", 0, "list at most `N` checkpoints")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one checkpoint per line, without its values")
	return cmd
}

func historyRow(view threads.View) string {
	var changed []string
	for _, change := range view.Changed {
		if len(change.Keys) > 0 {
			change.Channel += "[" + strings.Join(change.Keys, " ") + "]"
		}
		changed = append(changed, change.Channel)
	}
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%s\t%s\t%s", view.Ref.Checkpoint, view.Parent.Checkpoint, view.Metadata.Step,
		safe.Line(string(view.Metadata.Source)), localTime(view.Created), clip(strings.Join(changed, " "), 50), clip(strings.Join(view.Next, " "), 40))
}
