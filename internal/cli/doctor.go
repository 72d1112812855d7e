package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/internal/doctor"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
)

type doctorCommand struct {
	db    *database
	flags setup.Flags
	json  bool
}

func newDoctor(db *database) *cobra.Command {
	d := &doctorCommand{db: db}
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Check that a model can run the agent on this machine",
		Long: `Doctor checks the GPU, the server, the model and its window, has the model call a tool,
and gives the remedy for whatever is wrong. Through a gateway it also checks the key, and
sends a prompt that nearly fills the window, which can take minutes.

It takes the flags of run, and checks the agent that they describe. It exits with 1 if
any check fails.`,
		Example: `  deepstep doctor --model ollama:qwen3:8b --context 24576
  deepstep doctor --model ollabridge:qwen3:8b --context 24576 --json`,
		Args: cobra.NoArgs,
		RunE: action(d.run),
	}
	cmd.Flags().BoolVar(&d.json, "json", false, "print the checks as one JSON object")
	d.flags.AddAll(cmd.Flags())
	return cmd
}

func (d *doctorCommand) run(cmd *cobra.Command, _ []string) error {
	settings, err := d.flags.Apply(setup.Default())
	if err != nil {
		return err
	}
	release := func() {}
	defer func() { release() }()
	config := doctor.Config{Model: settings.Model, BaseURL: settings.BaseURL, Window: settings.Context}
	config.Agent = func(ctx context.Context, window int) (deepagent.Config, error) {
		settings.Context = window
		blueprint, err := setup.Open(ctx, settings, d.db.ownFiles())
		if err != nil {
			return deepagent.Config{}, err
		}
		release = blueprint.Close
		for _, note := range blueprint.Notes {
			warn(cmd, "%s", note)
		}
		return blueprint.Config, nil
	}

	if !d.json && tty.Is(cmd.OutOrStdout()) {
		config.Waiting = func(check string) {
			printCheck(cmd.OutOrStdout(), doctor.Check{Status: "....", Name: check, Detail: "waiting for the model, which can take minutes on a CPU"})
		}
	}

	var checks []doctor.Check
	failures := 0
	// The probes are no runs of the user's, so they stay out of the traces.
	err = doctor.Run(observe.Without(cmd.Context()), config, func(c doctor.Check) {
		c.Detail, c.Remedy = ownTerms.Replace(c.Detail), ownTerms.Replace(c.Remedy)
		if checks = append(checks, c); c.Status == doctor.Fail {
			failures++
		}
		if !d.json {
			printCheck(cmd.OutOrStdout(), c)
		}
	})
	if err == nil && d.json {
		err = safe.WriteJSON(cmd.OutOrStdout(), struct {
			Model  string         `json:"model"`
			OK     bool           `json:"ok"`
			Checks []doctor.Check `json:"checks"`
		}{settings.Model, failures == 0, checks})
	}
	if err == nil && failures > 0 {
		return fmt.Errorf("%d of %d checks failed: apply the remedies and run doctor again", failures, len(checks))
	}
	return err
}

func printCheck(w io.Writer, c doctor.Check) {
	fmt.Fprintf(w, "%s  %-10s  %s\n", c.Status, c.Name, safe.Line(c.Detail))
	if c.Remedy != "" {
		fmt.Fprintf(w, "%16s  %s\n", "remedy:", safe.Line(c.Remedy))
	}
}
