package summarize_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const researchTurns = 500

// dirVariable makes the test binary the process that is to be killed.
const dirVariable = "SUMMARIZE_TEST_DIR"

// source returns a search result of random words. One in five is over the window.
func source(n int) string {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	size := 200 + random.IntN(3000)
	if n%5 == 0 {
		size = 21_000 + random.IntN(10_000)
	}
	text := fmt.Appendf(nil, "Source %d\n", n)
	for words := 1; len(text) < size; words++ {
		text = append(strconv.AppendUint(text, random.Uint64N(1<<30), 36), " \n"[min(words%12, 1)^1])
	}
	return string(text)
}

// research is a scripted model that checks each request. Like a real one, it knows
// where it has got to only from what it is sent.
type research struct {
	t                     testing.TB
	largest, summaries    int
	turn                  int
	duringSummaryAfterMid func()
}

func (r *research) reply(_ context.Context, req model.Request) (reply model.Message, _ error) {
	size := harsh(req)
	r.largest = max(r.largest, size)
	switch {
	case isSummary(req):
		if r.summaries++; r.turn > researchTurns/2 && r.duringSummaryAfterMid != nil {
			r.duringSummaryAfterMid()
		}
		reply = model.Assistant(filler(size, 1500)) // It forgets the task.
	case strings.Contains(textOf(req), task):
		reply = r.step(req.Messages)
	default:
		return reply, fmt.Errorf("turn %d lacks the task", r.turn)
	}
	output := harsh(model.Request{Messages: []model.Message{reply}})
	reply.Usage = &model.Usage{InputTokens: size, OutputTokens: output}
	assert.LessOrEqual(r.t, size+output, window, "turn %d", r.turn)
	return reply, nil
}

func (r *research) step(messages []model.Message) model.Message {
	last := messages[len(messages)-1]
	_, _ = fmt.Sscanf(last.ToolCallID, "turn%d", &r.turn) // The task has no call id.
	if r.turn++; r.turn > researchTurns {
		return model.Assistant("The tables agree.")
	}
	calls := []model.ToolCall{modeltest.Call("search", fetchArgs{N: r.turn})}
	switch path := savedPath.FindStringSubmatch(last.Text()); {
	case path != nil && r.turn%10 == 1:
		calls[0] = modeltest.Call("read_file", map[string]any{"file_path": path[1], "limit": 1000})
	case r.turn%25 == 3:
		calls[0] = modeltest.Call("write_file", map[string]any{"file_path": fmt.Sprintf("/notes/%d.md", r.turn), "content": filler(r.turn, 1500)})
	case r.turn%25 == 7:
		for i := range 9 {
			calls = append(calls, modeltest.Call("search", fetchArgs{N: 1000*r.turn + i}))
		}
	}
	for i := range calls {
		calls[i].ID = fmt.Sprintf("turn%d-%d", r.turn, i)
	}
	return model.Assistant("", calls...)
}

// open builds the agent on dir's database, with its files in the thread or on disk.
func (r *research) open(dir string, inThread bool) (*react.Agent, *sqlite.DB) {
	b := backend.State()
	if !inThread {
		require.NoError(r.t, os.MkdirAll(filepath.Join(dir, "files"), 0o700))
		b = directory(r.t, filepath.Join(dir, "files"))
	}
	tools := filetools.Middleware(b, filetools.Config{MaxOutput: window})
	moving := offload.Middleware(b, offload.Config{Window: window})
	summarizing := summarize.Middleware(b, summarize.Config{Window: window})
	db, err := sqlite.Open(filepath.Join(dir, "threads.db"), sqlite.Config{})
	require.NoError(r.t, err)
	search := tool.New("search", "Search.", func(_ context.Context, args fetchArgs) (string, error) { return source(args.N), nil })
	agent, err := react.New(react.Config{
		Model: modeltest.New(r.reply).With(modeltest.Config{NoRecording: true}), SystemPrompt: filler(0, 1000), Tools: []*tool.Tool{search},
		Middleware: []react.Middleware{tools, moving, summarizing}, Graph: graph.Config{Checkpointer: db},
	})
	require.NoError(r.t, err)
	return agent, db
}

func researchInput() graph.Command { return at.Add(past(0, 0)...) }

var sectionHeading = regexp.MustCompile(`(?m)^## Summarized at .*$`)

// timeless drops what differs between any two runs: the times and marks of sections.
func timeless(files map[string]string) map[string]string {
	for path, content := range files {
		if strings.HasPrefix(path, "/conversation_history/") {
			files[path] = sectionHeading.ReplaceAllString(content, "##")
		}
	}
	return files
}

// killMidway runs the research in a process that it kills at the worst moment: the
// history is on disk, and the step that wrote it is not saved.
func killMidway(t *testing.T, dir string) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), dirVariable+"="+dir)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	require.NoError(t, err)
	require.Equal(t, "summarizing\n", line)
}

func TestLongResearchFitsASmallWindowAndSurvivesAKill(t *testing.T) {
	if dir := os.Getenv(dirVariable); dir != "" {
		agent, _ := (&research{t: t, duringSummaryAfterMid: func() { fmt.Println("summarizing"); time.Sleep(time.Minute) }}).open(dir, false)
		_, err := agent.Invoke(t.Context(), researchInput(), graph.Thread(at.Thread))
		t.Fatal("the process was not killed:", err)
	}
	t.Parallel()
	killed := t.TempDir()
	killMidway(t, killed)

	// The unbroken run keeps its files in the thread, and outlasts the dead one's lease.
	agent, db := (&research{t: t}).open(t.TempDir(), true)
	whole, err := agent.Invoke(t.Context(), researchInput(), graph.Thread(at.Thread))
	require.NoError(t, err)
	require.NoError(t, db.Close())
	require.Equal(t, "The tables agree.", whole.State.Answer())
	saved := files(t, whole.Values)
	checkOriginals(t, whole.State.Messages, saved)

	agent, db = (&research{t: t}).open(killed, false)
	defer func() { assert.NoError(t, db.Close()) }()
	var resumed graph.Result[react.State]
	require.Eventually(t, func() bool {
		resumed, err = agent.Resume(t.Context(), at.Thread)
		_, busy := errors.AsType[*checkpoint.BusyError](err)
		return !busy
	}, 2*time.Minute, 50*time.Millisecond)
	require.NoError(t, err)
	assert.True(t, slices.Equal(at.Transcript(whole.State.Messages), at.Transcript(resumed.State.Messages)), "the messages differ")
	assert.True(t, maps.Equal(timeless(saved), timeless(onDisk(t, filepath.Join(killed, "files")))), "the files differ")
}

// checkOriginals finds each search result whole: in the file that its message names, or
// in the history, unless the model still sees it.
func checkOriginals(t *testing.T, messages []model.Message, saved map[string]string) {
	var history string
	for _, path := range slices.Sorted(maps.Keys(saved)) {
		if strings.HasPrefix(path, "/conversation_history/") {
			history += saved[path]
		}
	}
	inHistory := map[string]string{}
	for _, entry := range strings.Split(history, "### Result of search (")[1:] {
		id, rest, _ := strings.Cut(entry, ")\n")
		require.NotContains(t, inHistory, id, "written twice")
		inHistory[id] = rest
	}
	sources, checked := map[string]int{}, 0
	for i, m := range messages {
		for _, call := range m.ToolCalls {
			var args fetchArgs
			require.NoError(t, json.Unmarshal(call.Args, &args))
			sources[call.ID] = args.N
		}
		if m.Name != "search" {
			continue
		}
		original := m.Text()
		if i < len(messages)-20 {
			require.True(t, strings.HasPrefix(inHistory[m.ToolCallID], original), m.ToolCallID)
		}
		if path := savedPath.FindStringSubmatch(original); path != nil {
			original = saved[path[1]]
		}
		require.True(t, source(sources[m.ToolCallID]) == original, m.ToolCallID)
		checked++
	}
	assert.Greater(t, checked, researchTurns)
}

func BenchmarkResearch(b *testing.B) {
	for b.Loop() {
		dir, r := b.TempDir(), &research{t: b}
		agent, db := r.open(dir, true)
		result, err := agent.Invoke(b.Context(), researchInput(), graph.Thread(at.Thread))
		require.NoError(b, err)
		require.NoError(b, db.Close())
		info, err := os.Stat(filepath.Join(dir, "threads.db"))
		require.NoError(b, err)
		content, err := json.Marshal(result.Values)
		require.NoError(b, err)
		b.ReportMetric(float64(info.Size()), "file-bytes")
		b.ReportMetric(float64(len(content)), "state-JSON-bytes")
		b.ReportMetric(float64(r.summaries), "summaries")
		b.ReportMetric(float64(r.largest), "largest-prompt")
	}
}
