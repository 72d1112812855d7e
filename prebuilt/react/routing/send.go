package routing

import (
	"context"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
)

// sender makes one call of a model.
type sender func(context.Context, model.Model, model.Request) (model.Message, error)

func generating(emit func(model.Chunk)) sender {
	return func(ctx context.Context, m model.Model, req model.Request) (model.Message, error) {
		return m.Generate(ctx, req, emit)
	}
}

// unanswered is the reply to a request that was not sent.
func unanswered() model.Message {
	return model.Message{ID: ids.Message(), Role: model.RoleAssistant, Incomplete: true}
}

// within returns m, or a stand-in that refuses req if that was made for a larger
// window, since not every server would. As a model's refusal it is traced, recorded
// and answered by summarization like a server's.
func within(m model.Model, req model.Request, window int) model.Model {
	if window == 0 {
		return m
	}
	if size := tokens.Request(req); size > window {
		return overflowing{m, &model.OverflowError{Tokens: size, Window: window}}
	}
	return m
}

type overflowing struct {
	model.Model
	err error
}

func (o overflowing) Generate(context.Context, model.Request, func(model.Chunk)) (model.Message, error) {
	return model.Message{}, o.err
}
