package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/deepstep-go/deepstep/model"
)

// Traits is what a server can do with a model.
type Traits struct {
	model.Info
	// IgnoresFormat is set where Format is known not to work. Where that is merely
	// unknown, Info.Format is false too, but a request with a format is sent.
	IgnoresFormat bool
}

// Exchange sends a prompt and reads the answer into reply.
type Exchange func(ctx context.Context, prompt Prompt, reply *Reply) error

// Generate is model.Model's Generate for an adapter that supplies exchange.
func (s *Server) Generate(ctx context.Context, req model.Request, t Traits, exchange Exchange, emit func(model.Chunk)) (model.Message, error) {
	reply := &Reply{ctx: ctx, emit: emit, issuer: s.issuer}
	err := s.generate(ctx, req, t, exchange, reply)
	if reply.Timing != nil {
		model.ReportTiming(ctx, *reply.Timing)
	}

	message := model.Message{Role: model.RoleAssistant, Content: reply.content, Usage: reply.Usage, Stop: reply.Stop}
	if err != nil {
		message.Incomplete = true
		return message, err
	}
	// Calls are streamed last, once it is known that they may run.
	message.ToolCalls = reply.toolCalls()
	if emit != nil && len(message.ToolCalls) > 0 {
		emit(model.Chunk{ToolCalls: message.ToolCalls})
	}
	return message, nil
}

// Failed is the message of a call that failed before it was sent.
func Failed() model.Message { return model.Message{Role: model.RoleAssistant, Incomplete: true} }

func (s *Server) generate(ctx context.Context, req model.Request, t Traits, exchange Exchange, reply *Reply) error {
	prompt, err := prepare(req, t, s.issuer)
	if err == nil {
		ctx, err = WithHeaders(ctx, req.Headers)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Provider, err)
	}
	floor := floorOf(req)
	if err := s.checkFit(req, floor); err != nil {
		return err
	}

	err = exchange(ctx, prompt, reply)
	if f, ok := errors.AsType[*Failure](err); ok && reply.content == nil {
		if mended, ok := s.mend(req, t, f); ok {
			err = exchange(ctx, mended, reply)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return s.Explain(ctx, err, t.Window)
	case !reply.Done:
		return s.incomplete("the stream closed before the reply's end")
	case reply.Refusal != "":
		return s.refused(s.quote(ctx, reply.Refusal))
	}
	if err := checkCut(floor, reply.Usage); err != nil {
		reply.content = nil // It answers some other prompt.
		return err
	}
	return nil
}

// mend returns the prompt without the part of the history that a failure is about.
// Sent again each turn, that part would fail the thread for good.
func (s *Server) mend(req model.Request, t Traits, f *Failure) (_ Prompt, ok bool) {
	issuer := s.issuer
	switch text := f.Codes + " " + f.Message; {
	case staleText.MatchString(text):
		// A signature is bound to the account, or to the prompt before it, which
		// compaction changes.
		issuer = ""
	case blindText.MatchString(text):
		// Few servers say beforehand whether a model sees. An image from the user
		// fails prepare, and so leaves the server's error standing.
		t.Media = nil
	default:
		return Prompt{}, false
	}
	prompt, err := prepare(req, t, issuer)
	return prompt, err == nil
}
