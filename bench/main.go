// Bench measures Deepstep beside its peers, prints each ratio beside its target,
// and exits non-zero if one is missed. Run it from its own directory.
//
// Every figure comes from a worker in a fresh process: ours/ for Deepstep, and one
// in peers/ for each peer, which is installed when it is first needed. The model
// is scripted and has no latency, and a run whose result is wrong fails its row.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

var (
	quick  = flag.Bool("quick", false, "run only the Go rows, briefly, and without the slowest growth checks")
	only   = flag.String("only", "", "run only the rows whose names match this `regexp`")
	rounds = flag.Int("rounds", 0, "how many `times` to start each worker (default 5, or 3 with -quick)")
	out    = flag.String("out", "", "also write performance-table.md and performance.svg to this `directory`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := bench(ctx)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func bench(ctx context.Context) error {
	if flag.NArg() > 0 || *rounds < 0 {
		return errors.New("unexpected arguments; see -help")
	}
	rows, err := choose(slices.Concat(speedRows(), growthRows()), *only, *quick)
	if err != nil {
		return err
	}
	p := pace{rounds: cmp.Or(*rounds, 5), repeat: 600 * time.Millisecond}
	if *quick {
		p = pace{rounds: cmp.Or(*rounds, 3), repeat: 200 * time.Millisecond}
	}
	measured, err := measure(ctx, rows, p)
	if err != nil {
		return err
	}

	verdicts := make([]verdict, len(rows))
	for i, row := range rows {
		verdicts[i] = row.judge(measured)
	}
	if err := report(verdicts); err != nil {
		return err
	}
	if missed := slices.DeleteFunc(verdicts, verdict.ok); len(missed) > 0 {
		return fmt.Errorf("%d of %d rows missed their target or failed", len(missed), len(rows))
	}
	return nil
}

func choose(rows []row, pattern string, quick bool) ([]row, error) {
	names, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !names.MatchString(r.name) || quick && !r.quick() })
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row to run matches %q", pattern)
	}
	return rows, nil
}

func report(verdicts []verdict) error {
	machine := hardware()
	fmt.Printf("\n%s\n%s\n", textTable(verdicts), machine)
	if *out == "" {
		return nil
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(*out, "performance-table.md"), []byte(markdownTable(verdicts)+"\n"+machine+"\n"), 0o644),
		os.WriteFile(filepath.Join(*out, "performance.svg"), []byte(chart(verdicts)), 0o644),
	)
}
