package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/format"
	bars "github.com/ollama/ollama/progress"
	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/internal/doctor"
	"github.com/deepstep-go/deepstep/internal/modelspec"
)

func newPull() *cobra.Command {
	var flagged, baseURL string
	cmd := &cobra.Command{
		Use:   "pull [flags] [MODEL]",
		Short: "Have Ollama fetch a model",
		Long: `Pull has the Ollama server at OLLAMA_HOST fetch a model, by default ` + setup.Default().Model + `.
If it is stopped, the next pull goes on from there.`,
		Example: "  deepstep pull qwen3:8b",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("model") {
			args = append(args, flagged)
		}
		name, err := nameToPull(args)
		if err != nil {
			return err
		}
		show, stop := pullDisplay(cmd.ErrOrStderr())
		err = doctor.Pull(cmd.Context(), baseURL, name, show)
		if stop(); err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Pulled %s. Check it with `deepstep doctor --model ollama:%[1]s`.\n", safe.Line(name))
		}
		return err
	})
	cmd.Flags().StringVar(&flagged, "model", "", "the `MODEL`, in place of the argument")
	cmd.Flags().StringVar(&baseURL, "base-url", "", "reach Ollama at `URL` (default: OLLAMA_HOST)")
	return cmd
}

// nameToPull takes NAME or ollama:NAME.
func nameToPull(given []string) (string, error) {
	if len(given) > 1 {
		return "", usagef("name the model once, with --model or without")
	}
	name := strings.TrimSpace(append(given, setup.Default().Model)[0])
	switch provider, rest := modelspec.Split(name); {
	case provider == "ollama":
		name = rest
	case slices.Contains(modelspec.Providers, provider):
		return "", usagef("only Ollama can pull: for a model on the Ollama behind a gateway, write `deepstep pull %s`", cmp.Or(rest, "NAME"))
	}
	if name == "" {
		return "", usagef("MODEL is empty: write a name such as qwen3:8b")
	}
	return name, nil
}

// pullDisplay draws a bar for each layer on a terminal, and elsewhere writes a line for
// each tenth of one.
func pullDisplay(w io.Writer) (show func(api.ProgressResponse), stop func()) {
	if !tty.Is(w) {
		told := map[string]bool{}
		return func(p api.ProgressResponse) {
			line := safe.Line(p.Status)
			if p.Total > 0 {
				line += fmt.Sprintf(": %d%% of %s", 10*(10*p.Completed/p.Total), format.HumanBytes(p.Total))
			}
			if !told[line] {
				told[line] = true
				fmt.Fprintln(w, line)
			}
		}, func() {}
	}

	screen, layers := bars.NewProgress(w), map[string]*bars.Bar{}
	var last string
	return func(p api.ProgressResponse) {
		switch status := clip(safe.Line(p.Status), 40); {
		case p.Total > 0 && layers[p.Digest] != nil:
			layers[p.Digest].Set(p.Completed)
		case p.Total > 0:
			layers[p.Digest] = bars.NewBar(status+":", p.Total, p.Completed)
			screen.Add(p.Digest, layers[p.Digest])
		case p.Digest == "" && status != last:
			last = status
			screen.Add(status, stage(status))
		}
	}, func() { screen.Stop() }
}

// stage is a line among the bars.
type stage string

func (s stage) String() string { return string(s) }
