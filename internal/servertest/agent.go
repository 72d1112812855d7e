package servertest

import (
	"context"
	"errors"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// Agent returns a deep agent with a scripted model, which acts on the first word of the
// user's last message:
//
//	delegate TEXT  hands TEXT to the general-purpose sub-agent, which acts on it likewise
//	write TEXT     writes TEXT to /notes.md
//	publish TEXT   calls the tool publish, which needs approval and emits a custom event
//	hang           never answers
//	fail           fails the run
//
// After a tool it says "Done: " and the result. To anything else it says "You said: "
// and the message.
func Agent(config graph.Config) (*react.Agent, error) {
	type article struct {
		Text string `json:"text"`
	}
	publish := tool.New("publish", "Publish a text.", func(ctx context.Context, a article) (string, error) {
		stream.Emit(ctx, Object{"publishing": a.Text})
		return "published " + a.Text, nil
	})
	return deepagent.New(context.Background(), deepagent.Config{
		Model:       modeltest.New(reply).With(modeltest.Config{NoRecording: true}),
		Tools:       []*tool.Tool{publish},
		InterruptOn: map[string]react.Approval{"publish": {}},
		Graph:       config,
	})
}

func reply(ctx context.Context, req model.Request) (model.Message, error) {
	if len(req.Messages) == 0 {
		return model.Message{}, errors.New("the scripted model was given no messages")
	}
	last := req.Messages[len(req.Messages)-1]
	if last.Role == model.RoleTool {
		return model.Assistant("Done: " + last.Text()), nil
	}
	switch verb, text, _ := strings.Cut(last.Text(), " "); verb {
	case "delegate":
		return model.Assistant("", modeltest.Call("task", Object{"description": text, "subagent_type": "general-purpose"})), nil
	case "write":
		return model.Assistant("", modeltest.Call("write_file", Object{"file_path": "/notes.md", "content": text})), nil
	case "publish":
		return model.Assistant("", modeltest.Call("publish", Object{"text": text})), nil
	case "hang":
		<-ctx.Done()
		return model.Message{}, ctx.Err()
	case "fail":
		return model.Message{}, errors.New("the scripted model was told to fail")
	}
	return model.Assistant("You said: " + last.Text()), nil
}

// Say returns the body of a run in which the user says text to "agent". More holds
// further fields, as name and value in turn.
func Say(text string, more ...any) Object {
	return with(Object{"assistant_id": "agent", "input": Object{"messages": []any{Object{"role": "user", "content": text}}}}, more)
}

// Approve returns the body of a run that approves the one pending call.
func Approve(more ...any) Object {
	return with(Object{"assistant_id": "agent", "command": Object{"resume": Object{"decisions": []any{Object{"type": "approve"}}}}}, more)
}

func with(body Object, more []any) Object {
	for i := 0; i+1 < len(more); i += 2 {
		body[more[i].(string)] = more[i+1]
	}
	return body
}
