// Lab is a course in deep agents on a local model, with one file for each lab. Run it
// through make, from the top of the repository. See docs/lab.md.
//
//	make setup env model doctor
//	make shallow deep
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
)

var commands = map[string]func(context.Context, *lab) error{
	"model":      pull,
	"doctor":     doctor,
	"shallow":    shallow,
	"deep":       deep,
	"toolbox":    toolbox,
	"observed":   observed,
	"ollabridge": ollabridge,
	"advanced":   advanced,
}

// lab is what each command gets.
type lab struct {
	settings
	stdout, stderr io.Writer
}

// say prints a line. What a model wrote cannot steer the terminal.
func (l *lab) say(format string, args ...any) {
	fmt.Fprintln(l.stdout, safe.Text(fmt.Sprintf(format, args...)))
}

func (l *lab) warn(err error) { fmt.Fprintln(l.stderr, "lab:", safe.Line(l.explain(err))) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := (&lab{stdout: os.Stdout, stderr: os.Stderr}).main(ctx, os.Args[1:])
	stop()
	os.Exit(code)
}

func (l *lab) main(ctx context.Context, args []string) (exitCode int) {
	flags := flag.NewFlagSet("lab", flag.ContinueOnError)
	flags.SetOutput(l.stderr)
	flags.Usage = func() {
		fmt.Fprintf(l.stderr, "Usage: lab %s [flags]\n", strings.Join(slices.Sorted(maps.Keys(commands)), "|"))
		flags.PrintDefaults()
	}
	modelName := flags.String("model", "", "the model's `NAME` in Ollama (default: DEEP_AGENT_MODEL)")
	flags.StringVar(&l.question, "question", "", "the `TEXT` to research (default: the lab's own)")
	if len(args) == 0 || commands[args[0]] == nil {
		flags.Usage()
		return 2
	}
	if flags.Parse(args[1:]) != nil {
		return 2
	}
	if flags.NArg() > 0 {
		flags.Usage()
		return 2
	}

	err := l.load(*modelName)
	if err == nil {
		err = commands[args[0]](ctx, l)
	}
	if err == nil {
		return 0
	}
	if _, told := errors.AsType[*exec.ExitError](err); !told {
		l.warn(err)
	}
	return 1
}
