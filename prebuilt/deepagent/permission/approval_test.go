package permission_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func TestWhichCallsPause(t *testing.T) {
	tree := []string{"a/b/x.md", "a/b/x.go", "a/b/free.md", "a/c/x", "d/x", "link->a/b"}
	list := rules("allow read,write /a/b/free.md", "interrupt read,write /a/b/*.md")
	expect(t, tree, list, map[string]string{
		"read_file /a/b/x.md": asked, "write_file /a/b/.new.md": asked, "edit_file /link/x.md": asked, "read_file /A/B/X.MD": asked,
		"read_file /a/b/x.go": ran, "read_file /a/b/free.md": ran,
		"ls /a/b": asked, "glob /a": asked, "grep /a/b/x.go": asked, "grep /link": asked, "delete /a": asked, "delete /a/b/x.go": asked,
		"ls /a/c": ran, "grep /d": ran, "delete /d": ran,
	})
	assert.Equal(t, asked, outcome(t, bound(disk(t), list, at.Call("ls", "{}"))))
	expect(t, tree, rules("interrupt write /a/**"), map[string]string{"grep /": ran, "edit_file /a/c/x": asked})
	expect(t, tree, rules("interrupt read /a/**"), map[string]string{"delete /a": ran, "edit_file /a/c/x": asked})
}

func TestApprovedCallRunsAfterARestart(t *testing.T) {
	b := disk(t, "a/x", "a/secret")
	start := at.Restarts(t, bound(b, rules("deny read /a/secret", "interrupt read /a/**"), call("grep /")))

	var request react.ApprovalRequest
	require.NoError(t, at.Run(t, start()).Interrupts[0].Decode(&request))
	assert.Len(t, request.Reviews[0].AllowedDecisions, 4)
	assert.Equal(t, []string{"tool: /a/x"}, at.Results(at.Resume(t, start(), at.Decide(react.Approve())).State.Messages))
}

func TestSearchDoesNotFollowALinkPastAnApproval(t *testing.T) {
	b, list := disk(t, "open/a", "open/link->../private/x", "private/x"), rules("interrupt read /private/**")
	assert.Equal(t, "/open/a\n\n[Could not search: /open/link needs approval, so name it in a call of its own.]", answer(t, b, list, "grep /open"))
	assert.Equal(t, "/open/a\n/open/link", answer(t, b, list, "ls /open"))
	assert.Equal(t, asked, outcome(t, bound(b, list, call("grep /open/link"))))
}

func TestNobodyIsAskedAboutACallThatWillBeDenied(t *testing.T) {
	list := rules("deny read /a/secret", "deny write /a/b/keep", "interrupt read,write /**")
	for _, line := range []string{"edit_file /a/secret", "read_file /link", "delete /a/b", "write_file /a/b/keep"} {
		config := bound(disk(t, "a/secret", "a/b/keep", "link->a/secret"), list, call(line))
		config.InterruptOn = map[string]react.Approval{"write_file": {}}
		assert.Equal(t, denied, outcome(t, config), line)
	}
}

func TestExplicitEntryWins(t *testing.T) {
	config := bound(disk(t), rules("interrupt write /**"), call("write_file /a"))
	config.InterruptOn = map[string]react.Approval{"write_file": {When: func(context.Context, model.ToolCall) bool { return false }}}
	assert.Equal(t, ran, outcome(t, config))
}

// calling makes each call into another, as a code interpreter would.
func calling(line string) wrapTool {
	return func(ctx context.Context, _ react.ToolCall, next react.ToolHandler) (model.Message, error) {
		return next(ctx, react.ToolCall{ToolCall: call(line)})
	}
}

func TestCallsMadeByAWrapperAreBound(t *testing.T) {
	list := rules("deny write /keep", "interrupt write /**")
	for line, want := range map[string]string{"write_file /keep": denied, "write_file /a": asked, "ls /": ran} {
		config := bound(disk(t), list, at.Call("script", "{}"))
		config.Middleware = append(config.Middleware, calling(line))
		assert.Equal(t, want, outcome(t, config), line)
	}
}

func TestEditedCallStillFacesDeny(t *testing.T) {
	for name, more := range map[string][]react.Middleware{"in the turn's review": nil, "where the tool runs": {calling("write_file /a")}} {
		b, first := disk(t, "keep"), call("write_file /a")
		if more != nil {
			first = call("ls /")
		}
		config := bound(b, rules("deny write /keep", "interrupt write /**"), first)
		config.Middleware = append(config.Middleware, more...)
		agent := at.New(t, config)
		require.True(t, at.Run(t, agent).Paused)

		result := at.Resume(t, agent, at.Decide(react.Edit("delete", []byte(`{"File_Path":"keep"}`))))

		assert.Contains(t, at.Results(result.State.Messages)[0], "you may not write /keep", name)
		assert.NoError(t, backend.Download(t.Context(), b, "/keep")[0].Err)
	}
}
