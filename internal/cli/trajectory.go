package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
)

const contentVariable = "DEEPSTEP_RECORD_CONTENT"

// recorded makes every run of the command note its trajectory.
func recorded(ctx context.Context, cmd *cobra.Command) context.Context {
	setting := strings.TrimSpace(os.Getenv(contentVariable))
	content, err := strconv.ParseBool(setting)
	if err != nil && setting != "" {
		warn(cmd, "%s is %q: set it to true or false (no content is recorded)", contentVariable, setting)
	}
	return trajectory.Record(ctx, trajectory.Config{Content: content})
}

func newTrajectory(db *database) *cobra.Command {
	var (
		config trajectory.Config
		terms  trajectory.Terms
		chat   bool
	)
	cmd := &cobra.Command{
		Use:   "trajectory [flags] ID",
		Short: "Print what a thread's runs did, and why each ended, as JSON",
		Long: `Print what a thread's runs did: proposed calls, policy decisions, results,
verifications, timings and why each ended. Text appears only as hashes, unless you
pass --content.

That content comes from the checkpoints. To keep the system prompt, summaries and
results before they were shortened as well, run with ` + contentVariable + `=true.`,
		Example: `  deepstep threads trajectory ID
  deepstep threads trajectory ID --content > testdata/task.json
  deepstep threads trajectory ID --content --chat --consent "my own chat" --retention "90 days" >> train.jsonl`,
		Args: one("ID"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			switch {
			case chat && (!config.Content || strings.TrimSpace(terms.Consent) == "" || strings.TrimSpace(terms.Retention) == ""):
				return usagef("--chat exports conversations for training: add --content, and state --consent and --retention")
			case !chat && terms != trajectory.Terms{}:
				return usagef("--consent and --retention go with --chat: add it, or remove them")
			}
			if _, err := db.thread(cmd.Context(), args[0]); err != nil {
				return err
			}
			t, err := trajectory.Load(cmd.Context(), db.saver, args[0], config)
			if err != nil {
				return err
			}
			if !chat {
				return safe.WriteJSON(cmd.OutOrStdout(), t)
			}
			return writeChat(cmd, t, terms)
		}),
	}
	cmd.Flags().BoolVar(&config.Content, "content", false, "include messages, arguments and results")
	cmd.Flags().BoolVar(&chat, "chat", false, "print chat-format JSON Lines for fine-tuning")
	cmd.Flags().StringVar(&terms.Consent, "consent", "", "with --chat, state in `TEXT` who agreed to what")
	cmd.Flags().StringVar(&terms.Retention, "retention", "", "with --chat, state in `TEXT` how long the data may be kept")
	return cmd
}

func writeChat(cmd *cobra.Command, t *trajectory.Trajectory, terms trajectory.Terms) error {
	var lines bytes.Buffer
	if err := t.WriteChat(&lines, terms); err != nil {
		return err
	}
	for line := range bytes.Lines(lines.Bytes()) {
		if err := safe.WriteJSON(cmd.OutOrStdout(), json.RawMessage(line)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(t.Conversations, func(c trajectory.Conversation) bool { return c.Prompt != "" && t.Prompts[c.Prompt] == "" }) {
		warn(cmd, "the system prompt was not recorded, so it is left out: to have it, run with %s=true", contentVariable)
	}
	return nil
}
