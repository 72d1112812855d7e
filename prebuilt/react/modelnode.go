package react

import (
	"context"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
)

// modelNode hosts everything from the before-model hooks to the after-model ones.
func (a *agent) modelNode(ctx context.Context, _ State) (graph.Command, error) {
	var d directive
	var err error
	if len(a.afterModel) == 0 && len(a.gates) == 0 {
		d.jump, err = a.reply(ctx)
	} else {
		d, err = a.replyAndReview(ctx)
	}
	if !a.directed() {
		return graph.Command{}, err
	}
	return graph.Update(directives.Write(d)), err
}

// replyAndReview keeps the reply, so that a pause after it does not repeat the call.
func (a *agent) replyAndReview(ctx context.Context) (d directive, err error) {
	err = graph.Keep(ctx, "reply", func(ctx context.Context) (err error) {
		if d.jump, err = a.reply(ctx); err != nil {
			return err
		}
		// The whole reply supersedes the partial text of an earlier try.
		return graph.KeepPartial(ctx)
	})
	if err != nil || d.jump != "" {
		return d, err
	}
	if d.approved, err = a.review(ctx); err == nil {
		d.jump, err = a.afterModel.run(ctx)
	}
	switch {
	case err != nil:
		// The mark only betters a repair's wording, so its failure must not hide err.
		mark, _ := markUnstarted(ctx)
		_ = graph.KeepPartial(ctx, mark...)
	case d.jump == NodeModel || d.jump == graph.End:
		mark, err := markUnstarted(ctx)
		return d, errors.Join(err, graph.Write(ctx, mark...))
	}
	return d, err
}

// reply runs the before-model hooks, and unless one jumps, writes the model's reply.
func (a *agent) reply(ctx context.Context) (jump string, _ error) {
	if ended, err := a.giveUp(ctx); err != nil || ended {
		return graph.End, err
	}
	if jump, err := a.beforeModel.run(ctx); err != nil || jump != "" {
		return jump, err
	}
	messages, err := readRepaired(ctx)
	if err != nil {
		return "", err
	}
	result, err := a.callWatched(ctx, messages)
	if err != nil {
		return "", err
	}
	if err := appendReply(ctx, a.signed(result.Message)); err != nil {
		return "", err
	}
	return "", graph.Write(ctx, result.Writes...)
}

var errReusedID = errors.New("a model wrapper returned a reply with the id of an earlier message: clear its ID")

// appendReply refuses a reply that would take an earlier message's place, as one
// from a cache might.
func appendReply(ctx context.Context, reply model.Message) error {
	if err := graph.Write(ctx, add(reply)); err != nil || reply.ID == "" {
		return err
	}
	messages, err := Messages.Read(ctx)
	if err == nil && messages[len(messages)-1].ID != reply.ID {
		return graph.Permanent(errReusedID)
	}
	return err
}

// generate is the innermost ModelHandler.
func (a *agent) generate(ctx context.Context, call ModelCall) (ModelResult, error) {
	reply, err := model.Chat(ctx, call.Model, call.Request)
	if err == nil && reply.Stop == model.StopLength && reply.Text() == "" && len(reply.ToolCalls) == 0 {
		err = fmt.Errorf("%w: it ran out of tokens before it said anything; use a larger window, or turn thinking off", model.ErrIncomplete)
	}
	if err != nil && reply.Text() != "" {
		// Failing to keep the text must not hide why the call failed.
		_ = graph.KeepPartial(ctx, add(a.signed(reply)))
	}
	if err == nil && a.mender != nil {
		err = a.mender.Calls(ctx, &call.Request, &reply)
	}
	return ModelResult{Message: reply}, err
}

// signed completes a reply, which a wrapper may have made by hand.
func (a *agent) signed(reply model.Message) model.Message {
	if reply.Role = model.RoleAssistant; reply.Name == "" {
		reply.Name = a.name
	}
	reply.ToolCalls, _ = withIDs(reply.ToolCalls)
	return reply
}
