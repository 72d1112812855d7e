package offload_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const window = 8192

var (
	echo      = tool.New("echo", "Echo.", func(_ context.Context, args at.TextArgs) (string, error) { return args.Text, nil })
	savedPath = regexp.MustCompile(`saved in (\S+)`)
)

func config(b backend.Backend, window int, m model.Model, tools ...*tool.Tool) react.Config {
	moving := offload.Middleware(b, offload.Config{Window: window})
	return react.Config{Model: m, Middleware: []react.Middleware{moving}, Tools: append(tools, echo)}
}

func fileTools(t *testing.T) []*tool.Tool {
	tools, err := filetools.Tools(backend.State(), filetools.Config{MaxOutput: window})
	require.NoError(t, err)
	return tools
}

func files(t *testing.T, values state.Values) map[string]string {
	contents, err := backend.Contents(values)
	require.NoError(t, err)
	return contents
}

func lines(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "line %d\r\n", i+1)
	}
	return b.String()
}

func TestLargeResultBecomesAPathAndItsEnds(t *testing.T) {
	image, text := model.Block{Type: model.BlockImage, MIMEType: "image/png", Data: []byte{1}}, lines(1000)
	shot := tool.New("shot", "Look.", func(context.Context, struct{}) (model.Content, error) { return append(model.Text(text), image), nil })
	call := model.ToolCall{ID: `../a.b\c`, Name: "shot"}
	result := at.Run(t, at.New(t, config(backend.State(), window, at.OneTurn(call), shot)))

	path := "/large_tool_results/___a_b_c-" + fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12]
	assert.Equal(t, map[string]string{path: text}, files(t, result.Values))
	got := result.State.Messages[2]
	assert.Equal(t, "Too long to show, so saved in "+path+` (lines: 1000, characters: 9893). Use grep, or read_file with offset and limit.
   1  line 1
   2  line 2
   3  line 3
   4  line 4
   5  line 5
...
 996  line 996
 997  line 997
 998  line 998
 999  line 999
1000  line 1000`, got.Text())
	assert.Equal(t, []any{image, call.ID, model.StatusSuccess}, []any{got.Content[1], got.ToolCallID, got.Status})
}

func TestLimitAndPreviewScaleWithTheWindow(t *testing.T) {
	for window, limit := range map[int]int{2048: 1364, 8192: 5460, 120_000: 80_000, 1_000_000: 80_000} {
		under := strings.Repeat("é", limit)
		for text, moved := range map[string]int{under: 0, under + "é": 1, strings.Repeat(under[:limit]+"\n", 12): 1} {
			result := at.Run(t, at.New(t, config(backend.State(), window, at.OneTurn(at.Text("echo", text)))))
			require.Len(t, files(t, result.Values), moved, window)
			if preview := result.State.Messages[2].Text(); moved == 1 {
				assert.LessOrEqual(t, tokens.Text(preview), min(window/16, 2600))
				assert.True(t, utf8.ValidString(preview))
			}
		}
	}
}

func TestRepeatedCallIDOverwritesNothing(t *testing.T) {
	var script []model.Message
	for _, n := range []int{1000, 1001} {
		call := at.Text("echo", lines(n))
		call.ID = "call_0"
		script = append(script, model.Assistant("", call))
	}
	result := at.Run(t, at.New(t, config(backend.State(), window, modeltest.Script(append(script, model.Assistant("done"))...))))
	saved := files(t, result.Values)
	assert.Equal(t, lines(1000), saved[savedPath.FindStringSubmatch(result.State.Messages[2].Text())[1]])
	assert.Equal(t, lines(1001), saved[savedPath.FindStringSubmatch(result.State.Messages[4].Text())[1]])
}

func TestLargeErrorIsMovedAndAFatalOneIsNot(t *testing.T) {
	cause := errors.New(lines(1000))
	build := tool.New("build", "Build.", func(context.Context, struct{}) (string, error) { return "", cause })
	result := at.Run(t, at.New(t, config(backend.State(), window, at.OneTurn(at.Call("build", "{}")), build)))
	got := result.State.Messages[2]
	assert.Equal(t, model.StatusError, got.Status)
	assert.Equal(t, cause.Error(), files(t, result.Values)[savedPath.FindStringSubmatch(got.Text())[1]])

	cause = tool.Fatal(cause)
	_, err := at.New(t, config(backend.State(), window, at.OneTurn(at.Call("build", "{}")), build)).Invoke(t.Context(), react.Say("go"), graph.Thread("t"))
	assert.ErrorContains(t, err, "line 500")
}

type readOnly struct{ backend.Backend }

func (readOnly) Write(context.Context, string, []byte) error { return fs.ErrPermission }

func TestTextThatCannotBeSavedStaysAndIsReported(t *testing.T) {
	m := at.OneTurn(at.Text("echo", lines(1000)))
	agent := at.New(t, config(readOnly{backend.State()}, window, m))
	events := at.Events(t, agent.Stream(t.Context(), react.Say(lines(2000)), graph.Thread("t"), graph.Modes(stream.Custom)))
	sent := at.LastRequest(m).Messages
	assert.Equal(t, []string{lines(2000), lines(1000)}, []string{sent[0].Text(), sent[2].Text()})
	require.NotEmpty(t, events)
	for _, event := range events {
		assert.Equal(t, "permission denied", event.Data.(offload.Event).Error)
	}
}

func TestParallelResultsShareAThirdOfTheWindow(t *testing.T) {
	calls := []model.ToolCall{at.Text("echo", "small")}
	for i := range 9 {
		calls = append(calls, at.Text("echo", lines(400+i)))
	}
	m := at.OneTurn(calls...)
	result := at.Run(t, at.New(t, config(backend.State(), window, m)))
	sent := at.LastRequest(m).Messages[2:]
	assert.LessOrEqual(t, tokens.Messages(sent...), window/3)
	assert.Equal(t, sent, result.State.Messages[2:12], "so that later requests start alike")
	assert.Equal(t, "small", sent[0].Text())
	for i, message := range sent[1:] {
		assert.Equal(t, lines(400+i), files(t, result.Values)[savedPath.FindStringSubmatch(message.Text())[1]])
	}
}

func TestManyPreviewsShrinkToTheirPaths(t *testing.T) {
	var calls []model.ToolCall
	for i := range 30 {
		calls = append(calls, at.Text("echo", strings.Repeat(strings.Repeat("x", 500)+"\n", 20+i)))
	}
	result := at.Run(t, at.New(t, config(backend.State(), window, at.OneTurn(calls...))))
	assert.LessOrEqual(t, tokens.Messages(result.State.Messages[2:32]...), window/3)
	assert.Len(t, files(t, result.Values), 30, "a preview is not saved in its turn")
}

// Where several calls read at once, each page is also cut short.
func TestPagingReachesAllOfAMovedLineAndWhatFollows(t *testing.T) {
	var long strings.Builder
	for i := 0; long.Len() < 100_000; i++ {
		fmt.Fprintf(&long, "é%d,", i)
	}
	text := long.String() + "\n" + strings.Repeat(strings.Repeat("y", 89)+"z\n", 150)
	for _, readers := range []int{1, 3} {
		var path string
		var read strings.Builder
		m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
			last, offset := req.Messages[len(req.Messages)-1], "0"
			switch last.Name {
			case "":
				return model.Assistant("", at.Text("echo", text)), nil
			case "echo":
				path = savedPath.FindStringSubmatch(last.Text())[1]
			default:
				assert.LessOrEqual(t, tokens.Messages(req.Messages[len(req.Messages)-readers:]...), window/3)
				rows, note, _ := strings.Cut(last.Text(), "\n\n[")
				for row := range strings.SplitSeq(rows, "\n") {
					read.WriteString(strings.Fields(row)[1])
				}
				_, next, more := strings.Cut(note, "Continue with offset=")
				if !more {
					return model.Assistant("done"), nil
				}
				offset = strings.TrimSuffix(next, "]")
			}
			var reply model.Message
			for i := range readers {
				reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("read_file", map[string]any{"file_path": path, "offset": json.Number(offset), "limit": 100 + i}))
			}
			return reply, nil
		}).With(modeltest.Config{NoRecording: true})
		agent, err := react.New(config(backend.State(), window, m, fileTools(t)...))
		require.NoError(t, err)
		result, err := agent.Invoke(t.Context(), react.Say("go"))
		require.NoError(t, err)
		assert.True(t, strings.ReplaceAll(text, "\n", "") == read.String(), "%d readers got %d bytes", readers, read.Len())
		assert.Len(t, files(t, result.Values), 1, "pages are not saved again")
	}
}

func TestLargeUserMessageIsPreviewedInEveryRequestOnly(t *testing.T) {
	m := modeltest.Script(model.Assistant("", at.Text("echo", "a")), model.Assistant("done"), model.Assistant("again"))
	cfg := config(backend.State(), window, m)
	cfg.InterruptOn = map[string]react.Approval{"echo": {}}
	restart := at.Restarts(t, cfg)
	_, err := restart().Invoke(t.Context(), react.Say(lines(2000)), graph.Thread(at.Thread))
	require.NoError(t, err)
	at.Resume(t, restart(), at.Decide(react.Approve()))
	result := at.Run(t, restart())

	assert.Equal(t, lines(2000), result.State.Messages[0].Text())
	preview := m.Requests()[0].Messages[0]
	path := savedPath.FindStringSubmatch(preview.Text())[1]
	assert.Regexp(t, `^/conversation_history/\w{12}\.md$`, path)
	assert.Equal(t, map[string]string{path: lines(2000)}, files(t, result.Values))
	for i, req := range m.Requests() {
		assert.Equal(t, append([]model.Message{preview}, result.State.Messages[1:2*i+1]...), req.Messages)
	}
}

func TestRetriedStepSavesTheUserMessageAgain(t *testing.T) {
	var m *modeltest.Model
	m = modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		if m.Calls() == 1 {
			return model.Message{}, model.ErrBusy
		}
		return model.Assistant("done"), nil
	})
	cfg := config(backend.State(), window, m)
	cfg.Graph.Defaults = []graph.NodeOption{graph.Retry(graph.RetryPolicy{InitialWait: time.Microsecond, Jitter: -1})}
	result, err := at.New(t, cfg).Invoke(t.Context(), react.Say(lines(2000)), graph.Thread("t"))
	require.NoError(t, err)
	assert.Len(t, files(t, result.Values), 1)
}

func TestBadSettingsAreRefused(t *testing.T) {
	err := invalid.Err(offload.Middleware(nil, offload.Config{Window: window}))
	assert.ErrorContains(t, err, "backend is nil")
	err = invalid.Err(offload.Middleware(backend.State(), offload.Config{}))
	assert.ErrorContains(t, err, "Config.Window is 0")
}
