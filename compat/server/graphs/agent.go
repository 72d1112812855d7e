package graphs

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/store"
	"github.com/deepstep-go/deepstep/tool"
)

// Snip is a word of the agent's, at which the checks' proxy drops a connection.
const Snip = "SNIP "

type argument struct {
	Text string `json:"text"`
}

func newAgent(ctx context.Context, items *store.Store) (*react.Agent, error) {
	publish := tool.New("publish", "Publish a text.", func(_ context.Context, a argument) (string, error) {
		return "published " + a.Text, nil
	})
	return deepagent.New(ctx, deepagent.Config{
		Model:       modeltest.New(script).With(modeltest.Config{NoRecording: true}),
		Tools:       []*tool.Tool{publish, tool.New("recall", "Wait for a note, and read it.", recall)},
		InterruptOn: map[string]react.Approval{"publish": {}},
		Graph:       graph.Config{Store: items},
	})
}

// recall lets a client hold a run for as long as it likes, on whichever machine that is.
func recall(ctx context.Context, key argument) (string, error) {
	items, err := graph.Store(ctx)
	if err != nil {
		return "", err
	}
	for {
		if item, found, err := items.Get(ctx, []string{"notes"}, key.Text); found || err != nil {
			return string(item.Value), err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// script is the scripted model. It acts on the first word of the user's message:
//
//	delegate A | B  hands A and B to a sub-agent each, which acts on it likewise
//	publish TEXT    calls a tool that needs approval
//	recall KEY      says Snip among other words, and waits for the item KEY under "notes"
//	think TEXT      reasons before it answers
//	fail            fails the run
//
// It repeats anything else, and the results of its tools.
func script(_ context.Context, req model.Request) (model.Message, error) {
	var results []string
	last := len(req.Messages) - 1
	for ; req.Messages[last].Role == model.RoleTool; last-- {
		results = append([]string{req.Messages[last].Text()}, results...)
	}
	if results != nil {
		return model.Assistant("Done: " + strings.Join(results, " and ")), nil
	}
	said := req.Messages[last].Text()
	reply := model.Assistant("You said: " + said)
	switch verb, text, _ := strings.Cut(said, " "); verb {
	case "delegate":
		reply = model.Assistant("")
		for job := range strings.SplitSeq(text, " | ") {
			reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("task", map[string]string{"description": job, "subagent_type": "general-purpose"}))
		}
	case "publish":
		reply = model.Assistant("", modeltest.Call(verb, argument{text}))
	case "recall":
		reply = model.Assistant("One two "+Snip+"three four", modeltest.Call(verb, argument{text}))
	case "think":
		reply.Content = append(model.Content{{Type: model.BlockThinking, Text: "Let me see"}}, reply.Content...)
	case "fail":
		return model.Message{}, errors.New("the scripted model was told to fail")
	}
	return reply, nil
}
