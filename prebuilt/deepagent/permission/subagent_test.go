package permission_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func task(agent, job string) model.ToolCall {
	return modeltest.Call("task", map[string]string{"subagent_type": agent, "description": job})
}

// afterConflict has two sub-agents write dir/notes.md at once, and then makes the calls.
// It returns their results, and what the model was told beside the history.
func afterConflict(t *testing.T, dir string, list []permission.Rule, calls ...model.ToolCall) (results []string, notices string) {
	b := backend.State()
	if dir != "" {
		var err error
		b, err = backend.Composite(backend.CompositeConfig{Default: disk(t), Routes: map[string]backend.Backend{dir: b}})
		require.NoError(t, err)
	}
	config := bound(b, list)
	config.Graph.Name = "writer"
	config.Model = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if len(req.Messages) > 1 {
			return model.Assistant("written"), nil
		}
		return model.Assistant("", modeltest.Call("write_file", map[string]string{"file_path": dir + "/notes.md", "content": req.Messages[0].Text()})), nil
	})
	writer, err := react.New(config)
	require.NoError(t, err)
	delegation := subagent.Middleware(subagent.Of(writer, "Writes."))

	lead := modeltest.Script(model.Assistant("", task("writer", "text 1"), task("writer", "text 2")), model.Assistant("", calls...), model.Assistant("done"))
	config = bound(b, list)
	config.Model, config.Middleware = lead, append(config.Middleware, delegation)
	results = at.Results(at.Run(t, at.New(t, config)).State.Messages)[2:]
	return results, strings.Join(at.Transcript(lead.Requests()[1].After), "\n")
}

func TestConflictCopyIsDeniedWithItsOriginal(t *testing.T) {
	for _, dir := range []string{"", "/route"} {
		results, notices := afterConflict(t, dir, rules("deny read "+dir+"/notes.md"), call("read_file "+dir+"/notes.conflict-1.md"), call("grep /"))
		assert.Contains(t, results[0], "permission denied")
		assert.Equal(t, "tool: No matches.", results[1])
		assert.Empty(t, notices)
	}
}

func TestConflictCopyIsAllowedWithItsOriginal(t *testing.T) {
	results, notices := afterConflict(t, "", rules("allow read,write /notes.md", "deny read,write /**"),
		call("read_file /notes.conflict-1.md"), call("delete /notes.conflict-1.md"), call("write_file /notes.conflict-2.md"))
	assert.Equal(t, []string{"tool: 1  text 2", "tool: Deleted /notes.conflict-1.md."}, results[:2])
	assert.Contains(t, results[2], "permission denied")
	assert.Contains(t, notices, "/notes.conflict-1.md")
}
