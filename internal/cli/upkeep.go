package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
)

// eachThread goes on after a failure, so that one busy thread does not hold up the rest.
func eachThread(cmd *cobra.Command, db *database, ids []string, do func(id string) error) error {
	var failures []string
	for _, id := range ids {
		_, err := db.thread(cmd.Context(), id)
		if _, damaged := errors.AsType[*checkpoint.DamagedError](err); err == nil || damaged {
			err = do(id)
		}
		if err != nil {
			failures = append(failures, explain(err))
			if db.opened == nil || cmd.Context().Err() != nil {
				break
			}
		}
	}
	if len(failures) > 0 {
		return errors.New(strings.Join(failures, "; "))
	}
	return nil
}

func say(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), safe.Text(fmt.Sprintf(format, args...)))
	return err
}

func newDelete(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "delete [flags] ID...",
		Short: "Delete threads, with their history",
		Args:  cobra.MinimumNArgs(1),
		RunE: db.action(func(cmd *cobra.Command, ids []string) error {
			return eachThread(cmd, db, ids, func(id string) error {
				// Past the key, so that a thread whose key is lost can go too.
				if err := threads.Delete(cmd.Context(), db.opened, id); err != nil {
					return err
				}
				return say(cmd, "Deleted %s.", id)
			})
		}),
	}
}

func newPrune(db *database) *cobra.Command {
	var (
		keep        threads.Keep
		age         string
		all, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "prune [flags] ID...",
		Short: "Drop old checkpoints, and give their space back",
		Long: `Prune drops old checkpoints. The newest always stays, so a thread keeps its state and
can be resumed. With both limits, a checkpoint stays if either keeps it.`,
		Example: "  deepstep threads prune ID --keep 1\n  deepstep threads prune --all --older-than 30d",
		RunE: db.action(func(cmd *cobra.Command, ids []string) (err error) {
			switch {
			case all == (len(ids) > 0):
				return usagef("name the threads to prune, or give --all, but not both")
			case keep.Last < 0 || (keep.Last == 0 && age == ""):
				return usagef("say what stays, with --keep 1 or more, or with --older-than")
			}
			if keep.Since, err = ago(age); err != nil {
				return err
			}
			if all {
				if ids, err = db.threadIDs(cmd.Context()); err != nil {
					return err
				}
			}
			return eachThread(cmd, db, ids, func(id string) error {
				pruned, err := threads.Prune(cmd.Context(), db.saver, id, keep)
				if err != nil {
					return err
				}
				if !asJSON {
					return say(cmd, "Pruned %s: dropped %d of its checkpoints, from %d to %d bytes.", id, pruned.Checkpoints, pruned.BytesBefore, pruned.BytesAfter)
				}
				return safe.WriteJSON(cmd.OutOrStdout(), struct {
					Thread string `json:"thread_id"`
					threads.Pruned
				}{id, pruned})
			})
		}),
	}
	cmd.Flags().IntVar(&keep.Last, "keep", 0, "keep the newest `N` checkpoints")
	cmd.Flags().StringVar(&age, "older-than", "", "drop only those older than `AGE`, such as 12h or 30d")
	cmd.Flags().BoolVar(&all, "all", false, "prune every thread")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one result per line")
	return cmd
}

// ago returns the time that is age before now, or zero for no age.
func ago(age string) (time.Time, error) {
	if age == "" {
		return time.Time{}, nil
	}
	if number, ok := strings.CutSuffix(age, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, -int(days)), nil
		}
	}
	if d, err := time.ParseDuration(age); err == nil && d >= 0 {
		return time.Now().Add(-d), nil
	}
	return time.Time{}, usagef("--older-than is %q: write an age such as 90m, 12h or 30d", age)
}
