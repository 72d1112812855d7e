package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
)

type describeCommand struct {
	db     *database
	thread string
	flags  setup.Flags
	json   bool
}

func newDescribe(db *database) *cobra.Command {
	d := &describeCommand{db: db}
	cmd := &cobra.Command{
		Use:   "describe [flags]",
		Short: "Show the definition of the agent that run would build",
		Long: `Describe builds the agent that run would with the same flags, and shows its definition
and that definition's digest. It asks the model's server for the window and starts any
MCP servers, but sends no prompt and saves nothing.`,
		Example: `  deepstep describe --dir . --skills /skills
  deepstep describe --config agent.yaml --sealed --json > agent.json`,
		Args: cobra.NoArgs,
		RunE: db.action(d.run),
	}
	cmd.Flags().StringVar(&d.thread, "thread", "", "start from the settings that the thread `ID` remembers")
	cmd.Flags().BoolVar(&d.json, "json", false, "print the whole document")
	d.flags.AddAll(cmd.Flags())
	return cmd
}

func (d *describeCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, settings := cmd.Context(), setup.Default()
	if cmd.Flags().Changed("thread") {
		thread, err := d.db.thread(ctx, d.thread)
		if err != nil {
			return err
		}
		if settings, err = setup.Remembered(thread); err != nil {
			return err
		}
	}
	settings, err := d.flags.Apply(settings)
	if err != nil {
		return err
	}
	blueprint, err := setup.Open(ctx, settings, d.db.ownFiles())
	if err != nil {
		return err
	}
	defer blueprint.Close()
	for _, note := range blueprint.Notes {
		warn(cmd, "%s", note)
	}
	agent, err := blueprint.Build(ctx, nil)
	if err != nil {
		return err
	}
	document, err := deepagent.Describe(ctx, agent)
	if err != nil {
		return err
	}
	if d.json {
		return safe.WriteJSON(cmd.OutOrStdout(), document)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), summarizeDefinition(document.Agent()))
	return err
}

func summarizeDefinition(a definition.Agent) string {
	var text strings.Builder
	row := func(label string, values ...string) {
		if len(values) > 0 {
			fmt.Fprintf(&text, "%-12s%s\n", label, safe.Line(strings.Join(values, ", ")))
		}
	}
	row("Agent", a.Name+ifSo(a.Sealed, ", sealed"))
	row("Digest", a.Digest)
	row("Deepstep", a.Deepstep)
	row("Model", fmt.Sprintf("%s, %d tokens", a.Model, a.Model.Window))
	row("Tools", worded(a.Tools, func(t definition.Tool) string { return t.Name + ifSo(t.UserCode, "*") })...)
	row("Middleware", worded(a.Middleware, func(m definition.Middleware) string { return m.Name + ifSo(m.UserCode, "*") })...)
	routes := worded(slices.Sorted(maps.Keys(a.Backend.Routes)), func(dir string) string { return dir + " in " + a.Backend.Routes[dir] })
	row("Files", append([]string{a.Backend.Kind}, routes...)...)
	for _, p := range a.Permissions {
		row("Permission", fmt.Sprintf("%s %s: %s", p.Mode, strings.Join(p.Operations, " and "), strings.Join(p.Paths, ", ")))
	}
	row("Asks before", worded(a.Approvals, func(g definition.Approval) string { return g.Name + ifSo(g.Conditional, " (some calls)") })...)
	const unread = " could not be read, so the digest does not cover it"
	for _, s := range a.Skills {
		row("Skills", s.Path+ifSo(s.Unread, unread)+ifSo(!s.Unread, fmt.Sprintf(", hashed files: %d", len(s.Files))))
	}
	for _, m := range a.Memory {
		row("Memory", m.Path+ifSo(m.Unread, unread)+ifSo(m.Hash != "", ", fixed")+ifSo(!m.Fixed, ", writable, in "+m.Storage+", shared with "+m.SharedWith))
	}
	for _, sub := range a.SubAgents {
		row("Sub-agent", sub.Name, sub.Model.String(), fmt.Sprintf("%.19s", sub.Digest))
	}
	text.WriteString("\nCode that is not Deepstep's (*) is recorded only by its name and declared version.\nFor the prompt and the rest, add --json.\n")
	return text.String()
}

func ifSo(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func worded[T any](items []T, word func(T) string) (words []string) {
	for _, item := range items {
		words = append(words, word(item))
	}
	return words
}
