package cli

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/internal/apirecord"
)

func TestRecordOfTheCommand(t *testing.T) {
	lines := []string{
		fmt.Sprint("deepstep, exit code when finished ", exitFinished), fmt.Sprint("deepstep, exit code when failed ", exitFailed),
		fmt.Sprint("deepstep, exit code when misused ", exitUsage), fmt.Sprint("deepstep, exit code when paused ", exitPaused),
	}
	root := newRoot()
	root.InitDefaultHelpCmd()
	root.InitDefaultHelpFlag()
	apirecord.Check(t, "../../api/command.txt", append(lines, promises(root)...))
}

func promises(root *cobra.Command) (lines []string) {
	walk(root, func(cmd *cobra.Command) {
		lines = append(lines, cmd.CommandPath())
		for _, alias := range cmd.Aliases {
			lines = append(lines, cmd.CommandPath()+", alias "+alias)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			add := func(format string, args ...any) {
				lines = append(lines, cmd.CommandPath()+" --"+flag.Name+fmt.Sprintf(format, args...))
			}
			add(" %s, default %q", flag.Value.Type(), flag.DefValue)
			if flag.Shorthand != "" {
				add(", short -%s", flag.Shorthand)
			}
			if flag.NoOptDefVal != "" && flag.Value.Type() != "bool" {
				add(", alone means %q", flag.NoOptDefVal)
			}
			if cmd.PersistentFlags().Lookup(flag.Name) != nil {
				add(", for every subcommand")
			}
		})
	})
	return lines
}

func TestEveryPartOfAFlagIsAPromise(t *testing.T) {
	root, sub := &cobra.Command{Use: "tool"}, &cobra.Command{Use: "sub [flags] ID", Aliases: []string{"s"}}
	root.AddCommand(sub)
	root.PersistentFlags().IntP("count", "c", 3, "not a promise")
	sub.Flags().String("color", "", "")
	sub.Flag("color").NoOptDefVal = "always"
	assert.ElementsMatch(t, []string{
		"tool", `tool --count int, default "3"`, "tool --count, short -c", "tool --count, for every subcommand",
		"tool sub", "tool sub, alias s", `tool sub --color string, default ""`, `tool sub --color, alone means "always"`,
	}, promises(root))
}
