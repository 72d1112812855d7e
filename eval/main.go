// Command eval gives twenty tasks to a real model in four harnesses, judges the files
// that each leaves, and prints pass rate, tokens and time. See docs/evaluation.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/provider"
)

// leastWindow leaves the Python contestant, whose prompt is the longest, room to work.
const leastWindow = 4096

type options struct {
	model, out, python string
	window, serverPID  int
	timeout            time.Duration
	tasks, contestants string
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "", "the model, as `PROVIDER:NAME`")
	flag.IntVar(&o.window, "window", leastWindow, "the window in `tokens`; the largest tasks grow with it")
	flag.StringVar(&o.tasks, "tasks", "", "run only these tasks, with commas between their `names`")
	flag.StringVar(&o.contestants, "contestants", "", "run only these `names`, of plain,deep-no-repairs,deep,python")
	flag.DurationVar(&o.timeout, "timeout", 15*time.Minute, "the most time for one task")
	flag.StringVar(&o.out, "out", "", "the `folder` for results and transcripts (default .cache/eval/MODEL-WINDOW)")
	flag.StringVar(&o.python, "python", ".cache/eval-venv/bin/python", "an `interpreter` that has eval/python/requirements.txt")
	flag.IntVar(&o.serverPID, "server-pid", 0, "on Linux, the `id` of the model's server, to record its CPU time")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := evaluate(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func evaluate(ctx context.Context, o options, table, progress io.Writer) error {
	if o.model == "" {
		return errors.New("name a model, as in: make eval MODEL=ollama:qwen3:8b")
	}
	if o.window < leastWindow {
		return fmt.Errorf("a window of %d tokens is too small for the contestants' own prompts: use %d or more", o.window, leastWindow)
	}
	tasks, err := choose("task", allTasks(o.window), o.tasks, func(t task) string { return t.name })
	if err != nil {
		return err
	}
	m, err := provider.Open(o.model, provider.Config{Window: o.window})
	if err != nil {
		return err
	}
	contestants := goContestants(m)
	ollamaModel, onOllama := strings.CutPrefix(o.model, "ollama:")
	if onOllama {
		contestants = append(contestants, contestant{name: "python"})
	}
	if contestants, err = choose("contestant", contestants, o.contestants, func(c contestant) string { return c.name }); err != nil {
		return err
	}
	// This loads the model, so that the first contestant does not pay for that.
	if _, err := model.Chat(ctx, m, model.Request{Messages: []model.Message{model.User("Reply OK.")}}); err != nil {
		return err
	}

	folder := regexp.MustCompile(`[^\w.]`).ReplaceAllString(fmt.Sprint(o.model, "-", o.window), "-")
	results, err := openLedger(cmp.Or(o.out, filepath.Join(".cache", "eval", folder)))
	if err != nil {
		return err
	}
	fmt.Fprintf(progress, "Results and transcripts go to %s, which has %d so far. Delete it to start afresh.\n", results.dir, len(results.results))
	r := runner{tasks: tasks, ledger: results, timeout: o.timeout, serverPID: o.serverPID, progress: progress}
	for _, c := range contestants {
		if c.name == "python" {
			var stop func()
			if c, stop, err = startPython(ctx, o.python, ollamaModel, o.window); err != nil {
				return err
			}
			defer stop()
		}
		if err := r.run(ctx, c); err != nil {
			return err
		}
	}
	report(table, results.results)
	return nil
}

// choose returns the items in a list of names with commas, or all if it is empty.
func choose[T any](kind string, all []T, list string, nameOf func(T) string) ([]T, error) {
	if list == "" {
		return all, nil
	}
	var known []string
	for _, item := range all {
		known = append(known, nameOf(item))
	}
	var chosen []T
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(known, strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no %s %q here: choose from %s", kind, name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
