package cli

import (
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/modelspec"
)

// completedThreads bounds the wait after a Tab, on a server's database.
const completedThreads = 1000

// addCompletion adds the subcommand that prints a shell's script, and teaches every other
// what to offer. Call it last.
func addCompletion(root *cobra.Command, db *database) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	values := flagValues(db)
	walk(root, func(cmd *cobra.Command) {
		cmd.ValidArgsFunction = arguments(cmd.Use, db)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if complete := values[flag.Name]; complete != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only for an unknown or repeated flag
			}
		})
	})

	root.InitDefaultCompletionCmd()
	// Cobra checks the arguments only of a command that runs. An unknown shell would get
	// the help, to be saved as its script.
	scripts, _, _ := root.Find([]string{"completion"})
	scripts.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}

func flagValues(db *database) map[string]cobra.CompletionFunc {
	var statuses, providers []string
	for _, status := range slices.Sorted(maps.Keys(meanings)) {
		statuses = append(statuses, cobra.CompletionWithDesc(string(status), meanings[status]))
	}
	for _, provider := range modelspec.Providers {
		providers = append(providers, provider+":")
	}
	oneOf := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	file, folder := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault), cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return map[string]cobra.CompletionFunc{
		"db": file, "key-file": file, "config": file, "dir": folder, "save": folder,
		"decision": oneOf("approve", "reject", "respond"),
		"shell":    oneOf(string(setup.Confined), string(setup.Unconfined), "off"),
		"status":   oneOf(statuses...),
		"model":    cobra.FixedCompletions(providers, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
		"thread": func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
			return db.completeThread(cmd, nil, prefix)
		},
	}
}

// arguments goes by a command's usage line, so that the help and the shell agree.
func arguments(usage string, db *database) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch first := len(given) == 0; {
		case strings.Contains(usage, "ID..."), first && strings.Contains(usage, " ID"):
			return db.completeThread(cmd, given, prefix)
		case first && strings.HasSuffix(usage, " FILE"):
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeThread offers the IDs that are not given yet. It neither changes a file nor waits
// for a network, and on any trouble offers nothing: the command itself will explain.
func (d *database) completeThread(cmd *cobra.Command, given []string, prefix string) (offers []string, _ cobra.ShellCompDirective) {
	if d.readOnly = true; isPostgres(d.givenPath) || d.open(cmd.Context()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer d.opened.Close()
	threads, _ := d.saver.Threads(cmd.Context(), checkpoint.Query{Limit: completedThreads})
	for _, thread := range threads {
		// A server's clients choose IDs, and not every shell quotes what it completes.
		plain := shellescape.Quote(thread.ID) == thread.ID && !strings.HasPrefix(thread.ID, "-")
		if plain && strings.HasPrefix(thread.ID, prefix) && !slices.Contains(given, thread.ID) {
			offers = append(offers, cobra.CompletionWithDesc(thread.ID, meanings[thread.Status]))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
