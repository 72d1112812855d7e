package server_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
)

func TestABackgroundRun(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	first := f.block(thread)
	second := f.start(thread, do("b"))
	require.Equal(t, []any{"busy", "running", "pending"}, []any{f.status(thread), f.status(first), f.status(second)})
	require.Equal(t, idOf(second), joined(f.OK("GET "+thread+"/runs?status=pending", nil), "run_id"))
	f.Refused(409, "not ended", "DELETE "+first, nil)

	f.proceed <- struct{}{}
	require.Equal(t, "open block, close block, open b, close b", joined(at(f.OK("GET "+second+"/join", nil), "entries")))
	require.Equal(t, "open block, close block", joined(at(f.OK("GET "+first+"/join", nil), "entries")), "a run's result is its own")
	require.Equal(t, "idle", f.status(thread))
	require.Equal(t, []any{object{"run_id": idOf(first)}}, f.OK("GET "+thread+"/runs?offset=1&select=run_id", nil))
	f.Refused(404, "no run", "GET "+f.Thread()+"/runs/"+idOf(first), nil)
	f.Refused(409, "has ended", "POST "+first+"/cancel?action=rollback", nil)
	f.OK("DELETE "+first, nil)
	require.Equal(t, idOf(second), joined(f.OK("GET "+thread+"/runs", nil), "run_id"))
}

func TestTheFourStrategies(t *testing.T) {
	t.Parallel()
	for strategy, want := range map[string]struct{ entries, runs string }{
		"reject":    {"open block, close block, open b, close b", "success, success, success"},
		"enqueue":   {"open block, close block, open b, close b, open c, close c", "success, success, success, success"},
		"interrupt": {"open block, open c, close c", "success, interrupted, interrupted, success"},
		"rollback":  {"open c, close c", "success, success"},
	} {
		t.Run(strategy, func(t *testing.T) {
			f := serve(t, server.Config{})
			thread := f.Thread()
			f.OK("POST "+thread+"/runs/wait", do("a", "multitask_strategy", strategy))
			f.block(thread)
			last := f.start(thread, do("b"))
			if strategy == "reject" {
				f.Refused(409, "busy", "POST "+thread+"/runs", do("c", "multitask_strategy", strategy))
			} else {
				last = f.start(thread, do("c", "multitask_strategy", strategy))
			}
			if strategy == "reject" || strategy == "enqueue" {
				f.proceed <- struct{}{}
			}
			require.Equal(t, "open a, close a, "+want.entries, joined(at(f.OK("GET "+last+"/join", nil), "entries")))
			require.Equal(t, "open a, close a, "+want.entries, f.entries(thread))
			require.Equal(t, want.runs, joined(f.OK("GET "+thread+"/runs", nil), "status"))
		})
	}
}

func TestARollbackLeavesTheThreadAsItWas(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	for _, earlier := range []string{"", "a", "ask", "fail"} {
		thread := f.Thread()
		if earlier != "" {
			f.OK("POST "+thread+"/runs/wait", do(earlier))
		}
		status, history := f.status(thread), f.OK("POST "+thread+"/history", nil)
		run := f.block(thread)
		f.OK("POST "+run+"/cancel?wait=true&action=rollback", nil)
		require.Equal(t, history, f.OK("POST "+thread+"/history", nil), earlier)
		require.Equal(t, status, f.status(thread), earlier)
		f.Refused(404, "no run", "GET "+run, nil)
		if earlier == "ask" {
			require.Equal(t, "open ask, close it", joined(at(f.OK("POST "+thread+"/runs/wait", answer("it")), "entries")))
		}
	}
}

func TestARollbackUndoesSubAgents(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, server.Config{})
	thread := c.Thread()
	c.OK("POST "+thread+"/runs/wait", servertest.Say("delegate publish it"))
	before := c.OK("GET "+thread+"/state?subgraphs=true", nil)
	events := c.Stream("POST "+thread+"/runs/stream", servertest.Say("delegate hang", "stream_subgraphs", true))
	events.Until(func(e servertest.Event) bool { return at(e.Data, "messages", 0, "content") == "hang" })
	c.OK("POST "+events.Header.Get("Content-Location")+"/cancel?wait=1&action=rollback", nil)
	require.Equal(t, before, c.OK("GET "+thread+"/state?subgraphs=true", nil))
	require.Equal(t, "Done: Done: published it", at(c.OK("POST "+thread+"/runs/wait", servertest.Approve()), "messages", -1, "content"))
}

func TestACancelledRunCanBeContinued(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread, other := f.Thread(), f.Thread()
	run, waiting, spared := f.block(thread), f.start(thread, do("never")), f.block(other)
	f.Refused(404, "no run", "POST /runs/cancel", object{"run_ids": []string{idOf(run), "none"}})
	f.OK("POST /runs/cancel", object{"thread_id": idOf(thread), "status": "all"})
	require.Equal(t, "open block", joined(at(f.OK("GET "+run+"/join", nil), "entries")))
	require.Equal(t, []any{"interrupted", "interrupted", "running"}, []any{f.status(run), f.status(waiting), f.status(spared)})
	require.Equal(t, "interrupted", at(f.Stream("GET "+waiting+"/stream", nil).All()[1].Data, "status"))
	result := f.OK("POST "+thread+"/runs/wait", do("", "input", nil, "command", object{"update": object{"order": "later"}}))
	require.Equal(t, "open block, close later", joined(at(result, "entries")))
}

func TestPausesAndFailures(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	wait := "POST " + thread + "/runs/wait"
	question := at(f.OK(wait, do("ask")), "__interrupt__", 0)
	require.Equal(t, "What?", at(question, "value"))
	require.Equal(t, "AnswerError", at(f.OK(wait, answer(7)), "__error__", "error"))
	require.Equal(t, "interrupted", f.status(thread), "a wrong answer changes nothing")
	result := f.OK(wait, answer(object{at(question, "id").(string): "it"}))
	require.Equal(t, object{"order": "ask", "entries": []any{"open ask", "close it"}}, result)

	require.Contains(t, at(f.OK(wait, do("fail")), "__error__", "message"), "told to fail")
	require.Equal(t, "error", f.status(thread))
	require.Equal(t, "GraphRecursionError", at(f.OK(wait, do("a", "config", object{"recursion_limit": 1})), "__error__", "error"))

	require.Equal(t, "open b", at(f.OK(wait, do("b", "interrupt_before", []string{"close"})), "entries", -1))
	require.Equal(t, "interrupted", f.status(thread))
	require.Equal(t, "close b", at(f.OK(wait, do("", "input", nil)), "entries", -1))
	for _, durability := range []string{"sync", "async", "exit"} {
		f.OK(wait, do(durability, "durability", durability))
		require.Regexp(t, "close "+durability+"$", f.entries(thread))
	}
}

func TestStatelessRunsAndBatches(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	require.Equal(t, "open a, close a", joined(at(f.OK("POST /runs/wait", do("a")), "entries")))
	require.EqualValues(t, 0, f.OK("POST /threads/count", nil))
	f.Refused(404, "no thread", "POST /runs/batch", []any{do("a", "on_completion", "keep"), do("b", "thread_id", "none")})
	require.EqualValues(t, 0, f.OK("POST /threads/count", nil))

	runs := f.OK("POST /runs/batch", []any{do("a", "on_completion", "keep"), do("b")})
	for i, want := range []string{"close a", "close b"} {
		events := f.Stream("GET /runs/"+at(runs, i, "run_id").(string)+"/stream", nil).All()
		require.Equal(t, want, at(servertest.Named(events, "values"), -1, "entries", -1))
	}
	require.Equal(t, at(runs, 0, "thread_id"), joined(f.OK("POST /threads/search", nil), "thread_id"))
}

func TestADelayedRunHoldsUpItsThreadUntilCancelled(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	late, next := f.start(thread, do("late", "after_seconds", 3600)), f.start(thread, do("b", "after_seconds", 0.05))
	f.OK("POST /runs/wait", do("meanwhile"))
	require.Equal(t, "pending", f.status(next))
	f.OK("POST "+late+"/cancel", nil)
	require.Equal(t, "open b, close b", joined(at(f.OK("GET "+next+"/join", nil), "entries")))
}

func TestRunOptionsAddToARunOrRefuseIt(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{RunOptions: func(run server.Run) ([]graph.Option, error) {
		if run.Context == nil {
			return nil, errors.New("give a context")
		}
		return []graph.Option{graph.PauseAfter("open")}, nil
	}})
	f.Refused(422, "give a context", "POST /runs", do("a"))
	require.Equal(t, "open a", joined(at(f.OK("POST /runs/wait", do("a", "context", object{})), "entries")))
}

func TestAnyServerOnTheFileStreamsAndCancelsARun(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "threads.db")
	one, other := serve(t, onFile(t, path)), serve(t, onFile(t, path))
	thread := one.Thread()
	run := one.block(thread)
	far := other.Stream("GET "+run+"/stream", nil)
	other.OK("POST "+run+"/cancel?wait=1", nil)
	require.Equal(t, one.Stream("GET "+run+"/stream", nil).All(), far.All())
	require.Equal(t, "interrupted", one.status(run))
	require.Empty(t, other.blocked)
	require.Equal(t, "open block, open b, close b", joined(at(other.OK("POST "+thread+"/runs/wait", do("b")), "entries")))
}
