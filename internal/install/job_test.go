//go:build integration

package install

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	job     = "Have a helper save the secret word."
	subtask = "Copy /word.txt to /copy.txt."
	word    = "marzipan"
)

// scriptedOllama speaks Ollama's protocol for a scripted model. The lead delegates, and its
// helper reads a file and writes what it was shown, so the word can come only from the tools.
type scriptedOllama struct {
	t     *testing.T
	mu    sync.Mutex
	turns []string
}

type object = map[string]any

func (o *scriptedOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply object
	switch r.URL.Path {
	case "/api/show":
		reply = object{"capabilities": []string{"completion", "tools"}, "model_info": object{"general.architecture": "qwen3", "qwen3.context_length": 40960}}
	case "/api/chat":
		var request api.ChatRequest
		assert.NoError(o.t, json.NewDecoder(r.Body).Decode(&request))
		reply = object{"message": o.next(request.Messages), "done": true, "done_reason": "stop"}
	default:
		http.NotFound(w, r)
		return
	}
	assert.NoError(o.t, json.NewEncoder(w).Encode(reply))
}

func (o *scriptedOllama) next(messages []api.Message) object {
	o.mu.Lock()
	defer o.mu.Unlock()
	say := func(turn, text string) object {
		o.turns = append(o.turns, turn)
		return object{"role": "assistant", "content": text}
	}
	call := func(tool string, args object) object {
		reply := say(tool, "")
		reply["tool_calls"] = []object{{"function": object{"name": tool, "arguments": args}}}
		return reply
	}
	switch last := messages[len(messages)-1]; {
	case last.Content == job:
		return call("task", object{"subagent_type": "general-purpose", "description": subtask})
	case last.Content == subtask:
		return call("read_file", object{"file_path": "/word.txt"})
	case last.ToolName == "read_file":
		return call("write_file", object{"file_path": "/copy.txt", "content": last.Content})
	case last.ToolName == "write_file":
		return say("report", "Copied.")
	default:
		return say("answer", "The helper says: "+last.Content)
	}
}

func (o *scriptedOllama) taken() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.turns)
}

// runJob starts the job with one command line, and approves its write with another.
func (u *user) runJob(start, resume string) {
	t := u.t
	model := &scriptedOllama{t: t}
	server := httptest.NewServer(model)
	defer server.Close()
	u = u.with("OLLAMA_HOST="+server.URL, "JOB="+job)
	u.dir = t.TempDir()
	workspace := filepath.Join(u.dir, "workspace")
	require.NoError(t, os.Mkdir(workspace, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(workspace, "word.txt"), []byte(word), 0o600))

	assert.Contains(t, u.run(start), "/copy.txt")
	assert.Equal(t, []string{"task", "read_file", "write_file"}, model.taken())
	assert.NoFileExists(t, filepath.Join(workspace, "copy.txt"))

	assert.Contains(t, u.run(resume), "The helper says: Copied.")
	assert.Equal(t, []string{"task", "read_file", "write_file", "report", "answer"}, model.taken())
	copied, err := os.ReadFile(filepath.Join(workspace, "copy.txt"))
	require.NoError(t, err)
	assert.Contains(t, string(copied), word)
}
