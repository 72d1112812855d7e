package trajectory_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

var (
	holds = tool.Postcondition(func(context.Context, agenttest.TextArgs) (tool.Finding, error) { return tool.Finding{Holds: true}, nil })
	noEnv = []permission.Rule{{Operations: []permission.Operation{permission.Read}, Paths: []string{"/.env"}, Mode: permission.Deny}}
)

// errand is a thread with a denial, an approval, a verification and a sub-agent. All of
// its content has the word PRIVATE.
func errand(t *testing.T, recording trajectory.Config, log *agenttest.Log) *session {
	s := newSession(t, recording, deepagent.Config{
		Model: byJob(map[string][]model.Message{
			"PRIVATE errand": {
				calling(modeltest.Call("read_file", args{"file_path": "/.env"})),
				calling(agenttest.Call("pay", `{"text": "PRIVATE <rent>"}`)),
				calling(task("c1", "PRIVATE job")),
				model.Assistant("PRIVATE answer"),
			},
			"PRIVATE job": {calling(agenttest.Text("look", "PRIVATE place")), model.Assistant("PRIVATE finding")},
		}),
		SystemPrompt: "PRIVATE prompt",
		Tools:        []*tool.Tool{log.Tool("pay", tool.Version("2"), holds), log.Tool("look")},
		InterruptOn:  map[string]react.Approval{"pay": {}},
		Permissions:  noEnv,
		Graph:        graph.Config{Checkpointer: agenttest.Disk(t)()},
	})
	s.say("PRIVATE errand")
	s.resume()
	s.resume(agenttest.Decide(react.Approve()))
	return s
}

func TestTrajectoryTellsWhatHappenedOnce(t *testing.T) {
	s := errand(t, bare, new(agenttest.Log))
	got := s.load(bare)
	assert.Equal(t, []string{
		"model read_file finished", "decision read_file permission denied", "tool read_file error permission",
		"model pay finished", "question finished", "decision pay approval asked", "=> paused", "=> paused",
		"decision pay approval approve", "verification pay holds", "tool pay finished",
		"model task finished", "tool task finished", "model finished", "=> finished",
	}, story(got, ""))
	assert.Equal(t, []string{"=> paused", "=> paused", "model look finished", "tool look finished", "model finished", "agent general-purpose finished", "=> finished"}, story(got, "/c1"))

	described, err := deepagent.Describe(t.Context(), s.agent)
	require.NoError(t, err)
	assert.Equal(t, described.Digest(), got.Definition)
	for _, run := range got.Runs {
		assert.Equal(t, got.Definition, run.Definition)
		assert.Positive(t, run.Seconds)
	}
	paid := got.Runs[2].Events[2]
	assert.Equal(t, "2", paid.Outputs[0].Version)
	assert.Positive(t, paid.Seconds)
	assert.False(t, paid.Started.Before(got.Runs[2].Started))
	assert.Contains(t, got.Schemas[got.Runs[0].Events[0].Request.Tools], "pay")
}

func TestContentOnlyOnRequest(t *testing.T) {
	for _, recording := range []trajectory.Config{bare, whole} {
		s := errand(t, recording, new(agenttest.Log))
		assert.NotContains(t, asJSON(t, s.load(bare)), "PRIVATE")

		events := asJSON(t, s.load(whole).Runs)
		for _, text := range []string{"errand", `\u003crent`, "place", "finding", "answer"} {
			assert.Contains(t, events, "PRIVATE "+text)
		}
		assert.NotContains(t, events, "content_missing")
		assert.Equal(t, recording.Content, strings.Contains(asJSON(t, s.load(whole)), "PRIVATE prompt"))

		namespaces, err := s.saver.Namespaces(t.Context(), agenttest.Thread)
		require.NoError(t, err)
		require.True(t, journal.IsDiary(namespaces[1]))
		lines, err := (&journal.Reader{Saver: s.saver, Thread: agenttest.Thread}).Diary(t.Context(), namespaces[1])
		require.NoError(t, err)
		assert.Equal(t, recording.Content, bytes.Contains(lines, []byte("PRIVATE")))
	}
}

func TestWhyARunEnded(t *testing.T) {
	endless := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return calling(agenttest.Text("look", fmt.Sprint(len(req.Messages)))), nil
	})
	cutBy := func(err error) model.Model {
		return modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Assistant("Half a"), err })
	}
	var cancel context.CancelFunc
	for want, config := range map[string]deepagent.Config{
		"=> refused model_refused":    {Model: cutBy(model.ErrRefused)},
		"=> failed model_unreachable": {Model: cutBy(model.ErrUnreachable)},
		"=> failed recursion_limit":   {Model: endless, Graph: graph.Config{RecursionLimit: 4}},
		"=> refused person_refused":   {Model: endless, InterruptOn: map[string]react.Approval{"look": {}}},
		"=> stopped ModelCallLimitMiddleware": {
			Model: endless, Middleware: []react.Middleware{middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 2})},
		},
		"=> cancelled cancelled": {Model: modeltest.New(func(ctx context.Context, _ model.Request) (model.Message, error) {
			cancel()
			return model.Message{}, ctx.Err()
		})},
	} {
		t.Run(want, func(t *testing.T) {
			config.Tools = []*tool.Tool{new(agenttest.Log).Tool("look")}
			s := newSession(t, bare, config)
			ctx := s.ctx
			s.ctx, cancel = context.WithCancel(ctx)
			defer cancel()
			for result, _ := s.try("go"); result.Paused; {
				result = s.resume(agenttest.Decide(react.Reject("")))
			}
			told := story(s.load(bare), "")
			assert.Equal(t, want, told[len(told)-1])
			s.ctx = ctx
			assert.NoError(t, s.replay(nil))
		})
	}
}

func TestRunningThreadCanBeRead(t *testing.T) {
	var s *session
	var during []string
	peek := tool.New("peek", "Peeks.", func(context.Context, struct{}) (string, error) {
		during = story(s.load(whole), "")
		return "", nil
	})
	s = newSession(t, bare, deepagent.Config{Model: agenttest.OneTurn(modeltest.Call("peek", nil)), Tools: []*tool.Tool{peek}})
	s.say("go")
	assert.Equal(t, []string{"model peek finished", "=> running"}, during)
}

func TestCallThatSavesNothingRecordsNothing(t *testing.T) {
	s := newSession(t, bare, deepagent.Config{
		Model: agenttest.OneTurn(modeltest.Call("ls", args{"path": "/"})), InterruptOn: map[string]react.Approval{"ls": {}},
	})
	_, err := s.agent.Resume(s.ctx, agenttest.Thread)
	require.Error(t, err)
	_, err = trajectory.Load(s.ctx, s.saver, agenttest.Thread, bare)
	var unknown *checkpoint.NotFoundError
	require.ErrorAs(t, err, &unknown)

	s.say("go")
	_, err = s.agent.Resume(s.ctx, agenttest.Thread, graph.Answer("nonsense"))
	require.Error(t, err)
	assert.Len(t, s.load(bare).Runs, 1)
	thread, err := s.saver.Thread(s.ctx, agenttest.Thread)
	require.NoError(t, err)
	assert.Equal(t, checkpoint.Interrupted, thread.Status)

	_, err = s.agent.Invoke(t.Context(), react.Say("go"), graph.Thread("other"))
	require.NoError(t, err)
	_, err = trajectory.Load(s.ctx, s.saver, "other", bare)
	assert.ErrorIs(t, err, trajectory.ErrNotRecorded)
}

func TestTrajectorySurvivesUpkeep(t *testing.T) {
	s := errand(t, whole, new(agenttest.Log))
	before := s.load(whole)
	var export bytes.Buffer
	require.NoError(t, threads.Export(s.ctx, s.saver, &export))
	encrypted, err := checkpoint.Encrypt(checkpoint.NewMemory(), make([]byte, checkpoint.KeySize))
	require.NoError(t, err)
	_, err = threads.Import(s.ctx, encrypted, &export)
	require.NoError(t, err)
	s.saver = encrypted
	assert.Equal(t, before, s.load(whole))

	_, err = threads.Prune(s.ctx, s.saver, agenttest.Thread, threads.Keep{Last: 1})
	require.NoError(t, err)
	assert.Equal(t, story(before, ""), story(s.load(bare), ""))
	assert.Equal(t, before.Definition, s.load(bare).Definition)
	assert.NoError(t, s.replay(nil))
}

func TestCopyKeepsItsRootThread(t *testing.T) {
	s := newSession(t, bare, deepagent.Config{Model: modeltest.Script(model.Assistant("one"), model.Assistant("two"))})
	s.say("go")
	edits, err := (&journal.Reader{Saver: s.saver, Thread: agenttest.Thread}).CopyTo(s.ctx, "copy")
	require.NoError(t, err)
	lease, err := s.saver.Acquire(s.ctx, "copy")
	require.NoError(t, err)
	require.NoError(t, lease.Commit(s.ctx, checkpoint.Batch{Edits: edits}))
	require.NoError(t, lease.Release(s.ctx, checkpoint.Idle))
	_, err = s.agent.Invoke(s.ctx, react.Say("go on"), graph.Thread("copy"))
	require.NoError(t, err)
	copied, err := trajectory.Load(s.ctx, s.saver, "copy", bare)
	require.NoError(t, err)
	assert.Equal(t, agenttest.Thread, copied.RootThread)
	assert.Len(t, copied.Runs, 2)
}

func TestChatFormat(t *testing.T) {
	terms := trajectory.Terms{Consent: "the owner agreed", Retention: "90 days"}
	chat := func(s *session) (lines []map[string]json.RawMessage) {
		var out bytes.Buffer
		require.NoError(t, s.load(whole).WriteChat(&out, terms))
		for line := range bytes.Lines(out.Bytes()) {
			lines = append(lines, nil)
			require.NoError(t, json.Unmarshal(line, &lines[len(lines)-1]))
		}
		return lines
	}
	call := agenttest.Text("look", "up")
	call.ID = "c1"
	config := deepagent.Config{Model: agenttest.OneTurn(call), SystemPrompt: "Be brief.", Tools: []*tool.Tool{new(agenttest.Log).Tool("look")}}
	s := newSession(t, whole, config)
	s.say("go")
	_, err := s.try("this one the script does not answer", graph.Metadata(args{"root_thread_id": "source"}))
	require.Error(t, err)
	lines := chat(s)
	require.Len(t, lines, 1)
	assert.JSONEq(t, `[{"role":"system","content":"Be brief."},{"role":"user","content":"go"},
		{"role":"assistant","content":"","tool_calls":[{"id":"c1","type":"function","function":{"name":"look","arguments":"{\"text\":\"up\"}"}}]},
		{"role":"tool","content":"look up","tool_call_id":"c1"},{"role":"assistant","content":"done"}]`, string(lines[0]["messages"]))
	assert.Contains(t, string(lines[0]["tools"]), `{"type":"function","function":{"name":"look","description":"A tool.","parameters":{`)
	assert.JSONEq(t, `{"consent":"the owner agreed","retention":"90 days","thread_id":"t","root_thread_id":"source","ended":"failed",
		"definition_digest":"`+s.load(bare).Definition+`"}`, string(lines[0]["metadata"]))

	lines = chat(errand(t, bare, new(agenttest.Log)))
	require.Len(t, lines, 2)
	assert.Contains(t, string(lines[0]["metadata"]), `"system_prompt_missing":true`)
	assert.Contains(t, string(lines[1]["metadata"]), `"root_thread_id":"t","agent":"/c1"`)

	assert.ErrorContains(t, s.load(bare).WriteChat(new(bytes.Buffer), terms), "no content")
	assert.ErrorContains(t, s.load(whole).WriteChat(new(bytes.Buffer), trajectory.Terms{Consent: "yes", Retention: " "}), "state both")
}

func TestContentFromCheckpointsIsTheRedactedOne(t *testing.T) {
	pii := middleware.PII(middleware.PIIConfig{Kind: "email"})
	s := newSession(t, bare, deepagent.Config{Model: modeltest.Script(model.Assistant("noted")), Middleware: []react.Middleware{pii}})
	s.say("write to a@example.com")
	assert.NotContains(t, asJSON(t, s.load(whole)), "a@example.com")
	assert.NoError(t, s.replay(nil))
}

// BenchmarkRecording shows that recording adds the same to a turn however long the thread is.
func BenchmarkRecording(b *testing.B) {
	for _, turns := range []int{100, 1000} {
		m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
			if len(req.Messages) > 2*turns {
				return model.Assistant("done"), nil
			}
			return calling(agenttest.Text("look", fmt.Sprint(len(req.Messages)))), nil
		}).With(modeltest.Config{NoRecording: true})
		look := tool.New("look", "Looks.", func(context.Context, agenttest.TextArgs) (string, error) { return strings.Repeat("x", 500), nil })
		for name, ctx := range map[string]context.Context{"off": b.Context(), "on": trajectory.Record(b.Context(), bare)} {
			b.Run(fmt.Sprintf("%s/%d", name, turns), func(b *testing.B) {
				var saver checkpoint.Saver
				for b.Loop() {
					saver = checkpoint.NewMemory()
					agent, err := react.New(react.Config{Model: m, Tools: []*tool.Tool{look}, Graph: graph.Config{Checkpointer: saver}})
					require.NoError(b, err)
					_, err = agent.Invoke(ctx, react.Say("go"), graph.Thread("t"))
					require.NoError(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*turns), "µs/turn")
				pruned, err := threads.Prune(ctx, saver, "t", threads.Keep{Last: 1})
				require.NoError(b, err)
				b.ReportMetric(float64(pruned.BytesBefore)/float64(turns), "stored-B/turn")
			})
		}
	}
}
