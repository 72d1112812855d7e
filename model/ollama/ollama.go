// Package ollama runs chat and embedding models on an Ollama server.
//
// Left to its defaults, Ollama picks a small window, cuts a prompt that does not
// fit and answers as if nothing had happened. This package always sets the
// window and forbids the cutting, so that such a prompt fails with a
// [model.OverflowError].
package ollama

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// maxBacklog is how many parts of a reply can wait for a slow reader.
const maxBacklog = 1 << 16

// Model is a chat model on an Ollama server. It is safe for concurrent use.
type Model struct {
	remote      *remote
	think       api.ThinkValue
	temperature float64
}

var _ model.Model = (*Model)(nil)

// New returns the chat model of that name, such as "qwen3:8b". It checks config
// but does not contact the server; [Model.Describe] does.
func New(name string, config Config) (*Model, error) {
	remote, err := newRemote(name, config)
	if err != nil {
		return nil, fmt.Errorf("ollama: %w", err)
	}
	return &Model{remote: remote, think: config.think(), temperature: config.Temperature}, nil
}

// Describe returns the model's name and the window that every request sets. It
// asks the server until it has had one answer.
func (m *Model) Describe(ctx context.Context) (model.Info, error) {
	traits, err := m.remote.discover(ctx)
	info := model.Info{Provider: "ollama", Name: m.remote.name, Window: traits.window, Format: true}
	if !traits.blind {
		info.Media = []model.BlockType{model.BlockImage}
	}
	return info, err
}

// Generate streams the model's reply to emit, which may be nil, and returns it.
// With an error the message holds what had arrived. If ctx ends first, the error
// is ctx.Err().
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	var reply reply
	err := m.chat(ctx, req, &reply, emit)
	return reply.message(), err
}

func (m *Model) chat(ctx context.Context, req model.Request, reply *reply, emit func(model.Chunk)) error {
	traits, err := m.remote.discover(ctx)
	if err != nil {
		return err
	}
	if req.Window > 0 {
		traits.window = min(traits.window, req.Window)
	}
	request, err := m.request(req, traits)
	if err == nil {
		ctx, err = wire.WithHeaders(ctx, req.Headers)
	}
	if err != nil {
		return fmt.Errorf("ollama: %w", err)
	}

	asked := time.Now()
	if err := m.remote.slots.take(ctx); err != nil {
		return err
	}
	reply.timing.Queue = time.Since(asked)

	err = m.stream(ctx, request, traits, func(part api.ChatResponse) error { return reply.add(part, emit) })
	if reply.done {
		model.ReportTiming(ctx, reply.timing)
		return nil // The reply is whole, whatever became of the connection after it.
	}
	if err == nil {
		err = errors.New("the stream closed without its last line")
	}
	return m.remote.explain(ctx, err, traits.window)
}

// stream passes the reply's parts to add, and releases the caller's slot as soon as
// the server has finished. Were the slot held until add had, one stalled reader
// would stop every other caller, and one that called the model would never return.
func (m *Model) stream(ctx context.Context, request *api.ChatRequest, t traits, add func(api.ChatResponse) error) error {
	// A reply has no more parts than the window has tokens.
	parts := make(chan *api.ChatResponse, min(t.window, maxBacklog))
	ctx, cancel := context.WithCancel(ctx)
	var failure error
	go func() {
		defer close(parts)
		defer m.remote.slots.release()
		failure = m.remote.client.Chat(ctx, request, func(part api.ChatResponse) error {
			parts <- &part
			return nil
		})
	}()
	defer func() {
		cancel()
		for range parts { //nolint:revive // until the goroutine has ended
		}
	}()

	for part := range parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := add(*part); err != nil {
			return err
		}
	}
	return failure
}
