package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// result is one contestant's attempt at one task.
type result struct {
	Contestant string `json:"contestant"`
	Task       string `json:"task"`
	Tier       string `json:"tier"`
	Passed     bool   `json:"passed"`
	// Fault is the judge's reason for a failure.
	Fault string `json:"fault,omitempty"`
	outcome
	Seconds   float64 `json:"seconds"`
	ServerCPU float64 `json:"server_cpu_seconds,omitempty"`
}

func (r result) String() string {
	verdict := "pass"
	if !r.Passed {
		verdict = "FAIL: " + r.Fault
	}
	if r.Stopped != "" {
		verdict += fmt.Sprintf(" (stopped: %.100q)", r.Stopped)
	}
	return fmt.Sprintf("%-15s %-13s %2d calls %4.0f s  %s", r.Contestant, r.Task, r.Calls, r.Seconds, verdict)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// ledger is a folder of results, which lets a run carry on where it stopped.
type ledger struct {
	dir     string
	results []result
}

func (l *ledger) path() string { return filepath.Join(l.dir, "results.jsonl") }

func openLedger(dir string) (*ledger, error) {
	l := &ledger{dir: dir}
	data, err := os.ReadFile(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return l, os.MkdirAll(dir, 0o755)
	} else if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(bytes.NewReader(data)); lines.More(); {
		var r result
		if err := lines.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s: result %d: %w; delete that line to run its task again", l.path(), len(l.results)+1, err)
		}
		l.results = append(l.results, r)
	}
	return l, nil
}

func (l *ledger) has(contestant, task string) bool {
	return slices.ContainsFunc(l.results, func(r result) bool { return r.Contestant == contestant && r.Task == task })
}

// add saves a result, with its transcript in a file of its own.
func (l *ledger) add(r result) error {
	if err := os.WriteFile(filepath.Join(l.dir, r.Contestant+"."+r.Task+".txt"), []byte(r.Transcript), 0o644); err != nil {
		return err
	}
	r.Transcript = ""
	file, err := os.OpenFile(l.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	l.results = append(l.results, r)
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

// report writes a Markdown table with a column for each contestant.
func report(w io.Writer, results []result) {
	var names []string
	byName := map[string][]result{}
	for _, r := range results {
		if byName[r.Contestant] == nil {
			names = append(names, r.Contestant)
		}
		byName[r.Contestant] = append(byName[r.Contestant], r)
	}
	row := func(label string, cell func([]result) string) {
		for _, name := range names {
			label += " | " + cell(byName[name])
		}
		fmt.Fprintf(w, "| %s |\n", label)
	}
	row("", func(own []result) string { return "`" + own[0].Contestant + "`" })
	fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(names)))
	row("**Passed**", passes(func(result) bool { return true }))
	for _, t := range tiers {
		row(t.name, passes(func(r result) bool { return r.Tier == t.name }))
	}
	row("Stopped by a limit or an error", total(func(r result) int { return min(len(r.Stopped), 1) }))
	row("Model calls", total(func(r result) int { return r.Calls }))
	row("Summaries", total(func(r result) int { return r.Summaries }))
	row("Repairs", total(func(r result) int { return r.Repairs }))
	row("Input tokens", total(func(r result) int { return r.InputTokens }))
	row("Output tokens", total(func(r result) int { return r.OutputTokens }))
	row("Wall time, s", total(func(r result) float64 { return r.Seconds }))
	if slices.ContainsFunc(results, func(r result) bool { return r.ServerCPU > 0 }) {
		row("Server's CPU time, s", total(func(r result) float64 { return r.ServerCPU }))
	}
}

func passes(counts func(result) bool) func([]result) string {
	return func(results []result) string {
		var passed, tried int
		for _, r := range results {
			if counts(r) {
				if tried++; r.Passed {
					passed++
				}
			}
		}
		return fmt.Sprintf("%d of %d", passed, tried)
	}
}

func total[N int | float64](figure func(result) N) func([]result) string {
	return func(results []result) string {
		var sum N
		for _, r := range results {
			sum += figure(r)
		}
		return fmt.Sprintf("%.0f", float64(sum))
	}
}
