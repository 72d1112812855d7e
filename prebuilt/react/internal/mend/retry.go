package mend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/internal/textcall"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
)

const thinkLess = "You ran out of room before you replied. Think far less, and reply now."

// Retry judges the outcome of a turn's attempt, counted from 1. If the model is to be
// asked again, it returns a hint to send after the conversation. Otherwise it returns
// the turn's error, if any.
func (m *Mender) Retry(ctx context.Context, req *model.Request, reply *model.Message, err error, attempt int) (hint string, _ error) {
	switch {
	case err == nil && !empty(reply):
		return "", nil
	case errors.Is(err, model.ErrBadToolCall):
		hint = badCallHint(req.Tools)
	case reply.Stop == model.StopLength && empty(reply) && errors.Is(err, model.ErrIncomplete):
		hint, err = thinkLess, fmt.Errorf("%w: %w", repair.ErrEmptyReply, err)
	case err != nil:
		return "", err
	case reply.Stop == model.StopLength: // its thinking came as text
		hint, err = thinkLess, repair.ErrEmptyReply
	case len(req.Tools) == 0:
		hint, err = "Your reply was empty. Write your answer now.", repair.ErrEmptyReply
	case lastCallsWorked(req.Messages):
		// A small model that has finished may say nothing. Told to call a tool, it does its work again.
		hint, err = "Your reply was empty. Your last calls worked, so do not repeat them. If the job is done, say so in plain words. If not, take the next step.", repair.ErrEmptyReply
	default:
		hint, err = "Your reply was empty. Call a tool if there is more to do, or else write your answer.", repair.ErrEmptyReply
	}
	if attempt > m.config.MaxRetries {
		return "", fmt.Errorf("gave up at try %d: %w; resume the thread to ask again, or use a stronger model", attempt, err)
	}
	emit(ctx, repair.Retried{Type: "repair_retried", MessageID: reply.ID, Attempt: attempt, Cause: err.Error(), Usage: reply.Usage})
	// At temperature 0 the same hint would get the same reply.
	if attempt > 1 {
		hint = fmt.Sprintf("That has now gone wrong %d times. %s", attempt, hint)
	}
	return hint, nil
}

func lastCallsWorked(messages []model.Message) bool {
	turn, _ := cutTurn(messages)
	return len(turn) > 1 && !slices.ContainsFunc(turn, func(m model.Message) bool { return m.Status == model.StatusError })
}

func empty(reply *model.Message) bool {
	return len(reply.ToolCalls) == 0 && strings.TrimSpace(textcall.AfterThinking(reply.Text())) == "" &&
		!slices.ContainsFunc(reply.Content, func(b model.Block) bool { return b.Type != model.BlockThinking && b.Type != model.BlockText })
}

// badCallHint leaves out the error, which may quote the broken call for the model to copy.
func badCallHint(tools []model.ToolSpec) string {
	if len(tools) == 0 {
		return "There are no tools here. Answer in words."
	}
	names := make([]string, len(tools))
	for i := range tools {
		names[i] = tools[i].Name
	}
	return "Your tool call could not be read, so nothing ran. Make one short call, in exactly the format you were given, " +
		"with quotes and line breaks escaped. The tools are: " + strings.Join(names, ", ") + "."
}

// WithHint returns after with a hint at its end. A hint is never stored, and comes
// last so that the server's cache of the prompt still applies.
func WithHint(after []model.Message, hint string) []model.Message {
	return append(slices.Clip(after), model.User(hint))
}
