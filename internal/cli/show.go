package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

func newShow(db *database) *cobra.Command {
	var (
		ref    state.Ref
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "show [flags] ID",
		Short: "Show a thread's state, and what it waits for",
		Args:  one("ID"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			thread, err := db.thread(ctx, args[0])
			if err != nil {
				return err
			}
			ref.Thread = thread.ID
			view, err := threads.Inspect(ctx, db.saver, ref)
			if err != nil {
				return err
			}
			if asJSON {
				return safe.WriteJSON(cmd.OutOrStdout(), struct {
					checkpoint.Thread
					State threads.View `json:"state"`
				}{thread, view})
			}
			requests, err := requestsOf(ctx, db.saver, view)
			if err != nil {
				return err
			}
			page := page{progress.NewText(cmd.OutOrStdout())}
			page.header(thread, view)
			page.values(view)
			page.tasks(view)
			showRequests(page.Text, requests)
			if _, err := setup.Remembered(thread); err == nil && thread.Status != checkpoint.Idle && thread.Status != checkpoint.Busy {
				page.Print("\nContinue with: %s", db.commandLine("resume", thread.ID))
			}
			return page.Err()
		}),
	}
	cmd.Flags().StringVar(&ref.Checkpoint, "checkpoint", "", "show the checkpoint `ID` from history (default: the newest)")
	cmd.Flags().StringVar(&ref.Namespace, "ns", "", "show the sub-agent or subgraph in `NAMESPACE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object, with every value in full")
	return cmd
}

// page lays out a checkpoint of any graph.
type page struct{ *progress.Text }

func (p page) header(thread checkpoint.Thread, view threads.View) {
	p.Print("Thread      %s", thread.ID)
	p.Print("Status      %s (%s)", thread.Status, meanings[thread.Status])
	p.Print("Created     %s", localTime(thread.Created))
	p.Print("Updated     %s", localTime(thread.Updated))
	if about := about(thread); about != "" {
		p.Print("About       %s", safe.Line(about))
	}
	p.Print("Checkpoint  %s (step %d)", view.Ref.Checkpoint, view.Metadata.Step)
}

func (p page) values(view threads.View) {
	for _, name := range slices.Sorted(maps.Keys(view.Values)) {
		p.Print("\n%s:", safe.Line(name))
		p.value(view.Values[name])
	}
	for _, update := range view.Unapplied {
		p.Print("\n%s (%s, saved but not yet applied):", safe.Line(update.Channel), update.Kind)
		p.value(update.Value)
	}
}

func (p page) value(value json.RawMessage) {
	messages := conversation(value)
	if len(messages) == 0 {
		var pretty bytes.Buffer
		if json.Indent(&pretty, value, "  ", "  ") == nil {
			value = pretty.Bytes()
		}
		p.Print("  %s", value)
	}
	for _, m := range messages {
		p.message(m)
	}
}

// message shows what was said in full, and the start of each call and result.
func (p page) message(m model.Message) {
	const width = 100
	if m.Role == model.RoleTool {
		mark := "←"
		if m.Status == model.StatusError {
			mark = "✗"
		}
		p.Print("  %-7s%s %s", m.Role, mark, clip(m.Name+": "+m.Text(), width))
		return
	}
	text := strings.TrimSpace(m.Text())
	if m.Incomplete || m.Stop == model.StopLength {
		text += " [cut short]"
	}
	if text != "" || len(m.ToolCalls) == 0 {
		p.Print("  %-7s%s", m.Role, strings.ReplaceAll(text, "\n", "\n         "))
	}
	for _, call := range m.ToolCalls {
		p.Print("  %-7s→ %s", m.Role, clip(call.Name+" "+string(call.Args)+call.MalformedArgs, width))
	}
}

func (p page) tasks(view threads.View) {
	if len(view.Tasks) > 0 {
		p.Print("\nNext step:")
	}
	for _, task := range view.Tasks {
		progress := "not finished"
		switch {
		case task.Done:
			progress = "finished"
		case len(task.Interrupts) > 0:
			progress = "paused"
		case task.Error != "":
			progress = "failed: " + task.Error
		}
		p.Print("  %s", safe.Line(task.Name+": "+progress))
		for _, child := range task.Children {
			p.Print("    --ns %q", child.Namespace)
		}
	}
}
