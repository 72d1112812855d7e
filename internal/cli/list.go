package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
)

// meanings explains the statuses, which keep the names that they have in storage.
var meanings = map[checkpoint.Status]string{
	checkpoint.Busy:        "a process is running it",
	checkpoint.Idle:        "its last run finished",
	checkpoint.Interrupted: "paused for an answer",
	checkpoint.Failed:      "its last run failed",
	checkpoint.Stopped:     "cancelled or crashed",
}

// filter is the flags that select threads.
type filter struct {
	status   string
	metadata []string
}

func (f *filter) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.status, "status", "", "only threads whose `STATUS` is idle, interrupted (paused), stopped, error or busy")
	flags.StringArrayVar(&f.metadata, "metadata", nil, "only threads with `KEY=VALUE`, where VALUE is JSON or plain text (repeatable)")
}

func (f *filter) query() (checkpoint.Query, error) {
	query := checkpoint.Query{Status: checkpoint.Status(f.status), Metadata: map[string]any{}}
	if f.status != "" && meanings[query.Status] == "" {
		return query, usagef("--status is %q: choose from idle, interrupted, stopped, error, busy", f.status)
	}
	for _, pair := range f.metadata {
		key, text, ok := strings.Cut(pair, "=")
		if _, twice := query.Metadata[key]; !ok || twice {
			return query, usagef("--metadata is %q: write KEY=VALUE, once for each key", pair)
		}
		if query.Metadata[key] = text; json.Valid([]byte(text)) {
			query.Metadata[key] = json.RawMessage(text)
		}
	}
	return query, nil
}

func newList(db *database) *cobra.Command {
	var (
		filter filter
		limit  uint
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List threads, most recently updated first",
		Args:  cobra.NoArgs,
		RunE: db.action(func(cmd *cobra.Command, _ []string) error {
			query, err := filter.query()
			if err != nil {
				return err
			}
			query.Limit = int(limit)
			var found []checkpoint.Thread
			// The default database is merely empty until the first run.
			if db.givenPath != "" || db.exists() {
				if err := db.open(cmd.Context()); err != nil {
					return err
				}
				if found, err = db.saver.Threads(cmd.Context(), query); err != nil {
					return err
				}
			}
			if !asJSON {
				return printThreads(cmd.OutOrStdout(), found)
			}
			for _, thread := range found {
				if err := safe.WriteJSON(cmd.OutOrStdout(), thread); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	filter.addFlags(cmd.Flags())
	cmd.Flags().UintVar(&limit, "limit", 0, "list at most `N` threads")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one thread per line")
	return cmd
}

func printThreads(out io.Writer, found []checkpoint.Thread) error {
	if len(found) == 0 {
		_, err := fmt.Fprintln(out, "No threads.")
		return err
	}
	table := newTable(out)
	fmt.Fprintln(table, "ID\tSTATUS\tUPDATED\tABOUT")
	for _, t := range found {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", safe.Text(t.ID), t.Status, localTime(t.Updated), clip(about(t), 100))
	}
	return table.Flush()
}

// about words a thread's metadata.
func about(thread checkpoint.Thread) string {
	if s, err := setup.Remembered(thread); err == nil {
		return s.String()
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(thread.Metadata)) {
		value, _ := json.Marshal(thread.Metadata[key]) // it was decoded from JSON
		pairs = append(pairs, key+"="+string(value))
	}
	return strings.Join(pairs, " ")
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// clip returns the start of text, safe and on one line.
func clip(text string, width int) string { return runewidth.Truncate(safe.Line(text), width, "…") }
