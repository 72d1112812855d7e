package summarize_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// strict is a scripted provider that refuses what count finds too long for its window.
func strict(inner model.Model, window int, count func(model.Request) int, tell bool) *modeltest.Model {
	return modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		size := count(req)
		if size > window && tell {
			return model.Message{}, &model.OverflowError{Tokens: size, Window: window}
		} else if size > window {
			return model.Message{}, &model.OverflowError{}
		}
		reply, err := inner.Generate(ctx, req, nil)
		reply.Usage = &model.Usage{InputTokens: size}
		return reply, err
	}).With(modeltest.Config{Window: window})
}

func requireOverflow(t *testing.T, err error, advice string) {
	t.Helper()
	_, typed := errors.AsType[*model.OverflowError](err)
	require.True(t, typed, "%v", err)
	require.ErrorContains(t, err, advice)
}

func TestRefusalIsAnsweredByOneSummaryAndOneRetry(t *testing.T) {
	for _, tell := range []bool{true, false} {
		m := strict(replies(), window, harsh, tell)
		o := run(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: m, Middleware: []react.Middleware{retry}}), at.Add(past(20, 1000)...))
		assert.Equal(t, []string{"refused:summary"}, o.steps())
		assert.Equal(t, "done", o.State.Answer(), "inner middleware does not answer in the model's place")
		assert.Equal(t, 2, m.Calls())
	}
	never := strict(replies(), 1, harsh, false)
	requireOverflow(t, try(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: never}), at.Add(past(20, 1000)...)).err, "larger window")
	assert.Equal(t, 2, never.Calls())
}

func TestRefusalWithNothingToCutIsNotSentAgain(t *testing.T) {
	m := strict(replies(), 10, harsh, false)
	requireOverflow(t, try(t, build(t, summarize.Config{}, react.Config{Model: m}), react.Say(task)).err, "No summary can help")
	assert.Equal(t, 1, m.Calls())
}

func TestRefusalClipsTheLastResultsInTheStateToo(t *testing.T) {
	tools, err := filetools.Tools(backend.State(), filetools.Config{})
	require.NoError(t, err)
	script := replies(model.Assistant("",
		modeltest.Call("fetch", fetchArgs{1, 100_000}), at.Call("read_file", `{"file_path":"/book","limit":9000}`)))
	unreported := modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		if harsh(req) > 60_000 {
			return model.Message{}, &model.OverflowError{}
		}
		return script.Generate(ctx, req, nil)
	})
	agent := build(t, summarize.Config{Window: 60_000}, react.Config{Model: unreported, Tools: tools})
	o := run(t, agent, react.Say(task).And(graph.Update(backend.Put(map[string]string{"/book": filler(2, 70_000)}))))

	assert.Equal(t, []string{"refused:last_turn"}, o.steps())
	assert.Equal(t, o.State.Messages[:4], sent(unreported))
	saved, page := files(t, o.Values), o.State.Messages[3].Text()
	assert.Len(t, saved, 2)
	assert.Equal(t, filler(1, 100_000), saved[savedPath.FindStringSubmatch(o.State.Messages[2].Text())[1]])
	assert.True(t, strings.HasSuffix(page, "166  page 2 says this.\n\n[Cut to save room. Continue with offset=166]"), page[len(page)-90:])
}

func TestDocumentThatNeverFitsIsCutToo(t *testing.T) {
	messages := past(10, 1000)
	messages[20].Content = model.Content{{Type: model.BlockFile, MIMEType: "application/pdf", Data: []byte("%PDF")}}
	m := strict(replies(), window, func(req model.Request) int {
		if n := len(req.Messages); n > 0 && req.Messages[n-1].ID == messages[20].ID {
			return 100_000
		}
		return harsh(req)
	}, true)
	o := run(t, build(t, summarize.Config{Model: notes()}, react.Config{Model: m}), at.Add(messages...))
	assert.Equal(t, []string{"refused:summary", "refused:summary"}, o.steps())
	assert.Len(t, sent(m), 1)
	assert.Contains(t, slices.Collect(maps.Values(files(t, o.Values))), "%PDF")
}

var savedPath = regexp.MustCompile(`saved in (\S+)`)

func TestRequestThatCannotFitIsNeverSent(t *testing.T) {
	m := replies()
	agent := build(t, summarize.Config{}, react.Config{Model: m, SystemPrompt: filler(0, 30_000)})
	requireOverflow(t, try(t, agent, at.Add(past(5, 1000)...)).err, "shorten the system prompt")

	agent = build(t, summarize.Config{}, react.Config{Model: m})
	requireOverflow(t, try(t, agent, at.Add(past(5, 1000)...).And(react.Say(filler(0, 30_000)))).err, "send a shorter message")
	assert.Zero(t, m.Calls(), "not even for a summary")

	assert.Equal(t, "done", run(t, agent, react.Say("Never mind.")).State.Answer(), "the thread is still of use")
}

func TestSummaryRequestsFitTheirOwnWindowHoweverMuchIsCut(t *testing.T) {
	denser := func(req model.Request) int { return len(textOf(req)) * 2 / 3 }
	for _, c := range []struct {
		count   func(model.Request) int
		refused bool
	}{{harsh, false}, {denser, true}} {
		wordy := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
			return model.Assistant(filler(-1, 20_000)), nil
		})
		writer, m := strict(wordy, 4096, c.count, true), replies()
		run(t, build(t, summarize.Config{Model: writer}, react.Config{Model: m}), at.Add(slices.Concat(past(1, 200_000), past(30, 2000)[3:])...))

		var read strings.Builder
		for _, req := range wordy.Requests() {
			_, transcript, _ := strings.Cut(req.Messages[0].Text(), "<transcript>\n")
			piece, _, _ := strings.Cut(transcript, "\n</transcript>")
			read.WriteString(piece)
		}
		assert.True(t, strings.Contains(read.String(), filler(0, 200_000)) && strings.Contains(read.String(), filler(28, 2000)), "all of it was read")
		assert.Equal(t, c.refused, writer.Calls() > wordy.Calls())
		assert.Less(t, tokens.Request(at.LastRequest(m)), window/4, "a summary that runs on is cut")
	}
}

func TestAnyRunOfLargeTurnsStaysInsideTheWindow(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		window := []int{2048, 4096, 8192}[seed%3]
		var script []model.Message
		for turn := range 25 {
			size := func() int { return 1 + random.IntN(1<<random.IntN(16)) }
			reply := model.Assistant(filler(turn, size()))
			for n := range 1 + random.IntN(1<<random.IntN(7)) {
				reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("fetch", fetchArgs{turn*100 + n, size()}))
			}
			script = append(script, reply)
		}
		m, writer := strict(replies(script...), window, tokens.Request, true), notes().With(modeltest.Config{Window: window})
		agent, err := react.New(configure(backend.State(), summarize.Config{Model: writer, Window: window}, react.Config{Model: m}))
		require.NoError(t, err)
		_, err = agent.Invoke(t.Context(), react.Say(task))
		require.NoError(t, err, seed)
		require.Equal(t, len(script)+1, m.Calls())
		for _, req := range m.Requests() {
			require.LessOrEqual(t, tokens.Request(req), window-window/8)
			require.Contains(t, textOf(req), task)
			open := 0
			for message := range req.Conversation() {
				if message.Role == model.RoleTool {
					open--
				} else {
					require.Zero(t, open, "a call lacks its result, or a result its call")
					open = len(message.ToolCalls)
				}
			}
			require.Zero(t, open)
		}
	}
}
