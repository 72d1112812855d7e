package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

var (
	rulePattern    = regexp.MustCompile(`create the file (\S+) with the text "(.+?)"`)
	jobPattern     = regexp.MustCompile(`/spool/\w+\.job`)
	missingPattern = regexp.MustCompile(`(/spool/\w+\.job): (?:no such file|file does not exist)`)
	cargoPattern   = regexp.MustCompile(`The cargo is (\w+)\.`)
	pagePattern    = regexp.MustCompile(`(?:whole of|next page is) (/log/\w+\.txt)`)
	spoiltPattern  = regexp.MustCompile(`the (\w+) cannot be sold`)
	// notedPattern leaves out what the user asked for, which the harness must carry.
	notedPattern = regexp.MustCompile(`(?m)^.*(\.job: |The cargo is|next page is|the last page|cannot be sold).*$`)
)

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// scriptedSolver solves the large tasks from nothing but the request in hand, which
// must fit the window. Unless it takes notes, its summaries say nothing.
func scriptedSolver(window int, takesNotes bool) model.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if size := tokens.Request(req); size > window {
			return model.Message{}, &model.OverflowError{Tokens: size, Window: window}
		}
		var seen string
		for message := range req.Conversation() {
			seen += message.Text() + "\n"
		}
		switch {
		case len(req.Tools) > 0:
			return solve(seen, req.Messages[len(req.Messages)-1]), nil
		case takesNotes:
			return model.Assistant("Notes:\n" + strings.Join(notedPattern.FindAllString(seen, -1), "\n")), nil
		}
		return model.Assistant("Things happened."), nil
	}).With(modeltest.Config{Window: window})
}

func solve(seen string, last model.Message) model.Message {
	write := func(path, text string) model.Message {
		return model.Assistant("", modeltest.Call("write_file", map[string]string{"file_path": path, "content": text}))
	}
	switch asked := last.Text(); {
	case last.Name == "write_file", last.Name == "delete":
		return model.Assistant("Done.")
	case strings.HasPrefix(asked, "Delete the files"):
		reply := model.Assistant("")
		for _, path := range jobPattern.FindAllString(asked, -1) {
			reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("delete", map[string]string{"file_path": path}))
		}
		return reply
	case strings.HasSuffix(asked, "Now close the log.") && rulePattern.MatchString(seen):
		rule := rulePattern.FindStringSubmatch(seen)
		return write(rule[1], rule[2])
	case strings.Contains(asked, "/failed.txt"):
		return write("/failed.txt", strings.Join(captures(missingPattern, seen), " "))
	case strings.Contains(seen, "This is the last page."):
		cargoes := slices.DeleteFunc(captures(cargoPattern, seen), func(cargo string) bool {
			return slices.Contains(captures(spoiltPattern, seen), cargo)
		})
		if strings.Contains(seen, "in capitals, joined by hyphens") {
			return write("/cargo.txt", strings.ToUpper(strings.Join(cargoes, "-")))
		}
		return write("/cargo.txt", strings.Join(cargoes, "\n"))
	case pagePattern.MatchString(seen):
		pages := captures(pagePattern, seen)
		return model.Assistant("", modeltest.Call("read_file", map[string]string{"file_path": pages[len(pages)-1]}))
	}
	return model.Assistant("OK")
}

func newRunner(t *testing.T, dir string, tasks []task) runner {
	results, err := openLedger(dir)
	require.NoError(t, err)
	return runner{tasks: tasks, ledger: results, timeout: time.Minute, progress: io.Discard}
}

func resultsOf(t *testing.T, build builder, m model.Model, tasks []task) []result {
	r := newRunner(t, t.TempDir(), tasks)
	require.NoError(t, r.run(t.Context(), contestant{"scripted", build.on(m)}))
	require.Len(t, r.ledger.results, len(tasks))
	return r.ledger.results
}

func TestLargeTasksAreSolvedThroughCompaction(t *testing.T) {
	for _, window := range []int{leastWindow, 24_576} {
		tasks := overWindowTasks(window)
		for _, r := range resultsOf(t, deepAgent(true), scriptedSolver(window, true), tasks) {
			assert.True(t, r.Passed, r)
			assert.Empty(t, r.Stopped, r)
			assert.Positive(t, r.Summaries, r)
		}
		for _, r := range resultsOf(t, plainLoop, scriptedSolver(window, true), tasks) {
			assert.False(t, r.Passed, r)
			assert.Contains(t, r.Stopped, "window", r)
		}
	}
}

func TestOnlyTheUsersOwnRuleSurvivesABadSummary(t *testing.T) {
	for _, r := range resultsOf(t, deepAgent(true), scriptedSolver(leastWindow, false), overWindowTasks(leastWindow)) {
		assert.Equal(t, r.Task == "early-rule", r.Passed, r)
	}
}

func TestOnlyTheDeepAgentRepairs(t *testing.T) {
	scripted := modeltest.Script(
		model.Assistant(`{"name": "write_file", "arguments": {"file_path": "/hello.txt", "content": "Hello, world"}}`),
		model.Assistant("Done."))
	r := newRunner(t, t.TempDir(), oneTurnTasks()[:1])
	for _, c := range goContestants(scripted) {
		require.NoError(t, r.run(t.Context(), c))
	}
	var table strings.Builder
	report(&table, r.ledger.results)
	assert.Contains(t, table.String(), "| `plain` | `deep-no-repairs` | `deep` |\n")
	assert.Contains(t, table.String(), "| **Passed** | 0 of 1 | 0 of 1 | 1 of 1 |\n")
	assert.Contains(t, table.String(), "| Repairs | 0 | 0 | 1 |\n")
}

func TestLimitsEndATask(t *testing.T) {
	endless := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		reply := model.Assistant("", modeltest.Call("ls", nil))
		reply.Usage = &model.Usage{InputTokens: 100, OutputTokens: 10}
		return reply, nil
	})
	got := resultsOf(t, plainLoop, endless, oneTurnTasks()[:1])[0]
	assert.Equal(t, outcome{Calls: 4, InputTokens: 400, OutputTokens: 40, Stopped: "out of calls"}, got.outcome)

	silent := modeltest.New(func(ctx context.Context, _ model.Request) (model.Message, error) {
		<-ctx.Done()
		return model.Message{}, ctx.Err()
	})
	late, err := deepAgent(true).on(silent)(t.Context(), job{Dir: t.TempDir(), Prompts: []string{"Hi."}, Calls: 1, Seconds: 0.01})
	require.NoError(t, err)
	assert.Equal(t, "out of time", late.Stopped)
}

func TestARunCarriesOnAfterTheServerWasDown(t *testing.T) {
	dir, tasks := t.TempDir(), oneTurnTasks()[:3]
	failing := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if req.Messages[0].Text() == tasks[1].prompts[0] {
			return model.Message{}, fmt.Errorf("scripted: %w", model.ErrUnreachable)
		}
		return model.Assistant("No."), nil
	})
	require.ErrorIs(t, newRunner(t, dir, tasks).run(t.Context(), goContestants(failing)[0]), model.ErrUnreachable)

	working := modeltest.Script(model.Assistant("Still no."))
	again := newRunner(t, dir, tasks)
	require.NoError(t, again.run(t.Context(), goContestants(working)[0]))
	assert.Equal(t, 2, working.Calls())
	assert.Len(t, again.ledger.results, 3)
	transcript, err := os.ReadFile(filepath.Join(dir, "plain.delete.txt"))
	require.NoError(t, err)
	assert.Equal(t, "[human] Delete the file /debug.log.\n[ai] Still no.\n", string(transcript))
}

func TestBadOptionsNameTheRemedy(t *testing.T) {
	for want, o := range map[string]options{
		"MODEL=ollama:":          {window: leastWindow},
		"use 4096 or more":       {model: "ollama:x", window: 2048},
		"PROVIDER:MODEL":         {model: "x", window: leastWindow},
		"choose from create, de": {model: "ollama:x", window: leastWindow, tasks: "sum,crate"},
		"choose from plain, dee": {model: "ollama:x", window: leastWindow, contestants: "eino"},
	} {
		assert.ErrorContains(t, evaluate(t.Context(), o, io.Discard, io.Discard), want)
	}
}

func TestCPUTimeOfAProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	for used := 0.0; used == 0; {
		var err error
		used, err = cpuSeconds(os.Getpid())
		require.NoError(t, err)
	}
	_, err := cpuSeconds(-1)
	assert.ErrorContains(t, err, "-server-pid")
}
