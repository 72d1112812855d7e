// Package modeltest has a scripted model, for testing agents without a real one.
// It does no inference, and says so: its provider is "scripted".
package modeltest

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/model"
)

const defaultWindow = 128_000

// Model is a model.Model whose replies come from a script or a function. It is
// safe for concurrent use.
type Model struct {
	reply func(context.Context, model.Request) (model.Message, error)
	settings

	calls    atomic.Int64
	mu       sync.Mutex
	requests []model.Request
}

type settings struct {
	info       model.Info
	delay      time.Duration
	unrecorded bool
}

// Config tunes a Model; see Model.With.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Info replaces all that Describe reports, to test what depends on a model's name or
	// abilities. The replies stay as scripted.
	Info *model.Info
	// Window is the one that Describe reports. The default is 128,000 tokens, and a
	// negative value means unknown. Requests are not measured against it.
	Window int
	// Delay is the pause between the words of a streamed reply.
	Delay time.Duration
	// NoRecording stops the model from keeping its requests, as a benchmark needs. Calls
	// still counts them.
	NoRecording bool
}

// New returns a model that answers with reply, which may be called concurrently.
// A message with no role is the assistant's. One returned with an error is
// streamed before the error is reported, like a reply that broke off.
func New(reply func(ctx context.Context, req model.Request) (model.Message, error)) *Model {
	return &Model{reply: reply, settings: settings{info: model.Info{Provider: "scripted", Name: "script", Window: defaultWindow}}}
}

// With returns a new model that is like m, but for the fields that config sets. Its
// record of requests starts empty.
func (m *Model) With(config Config) *Model {
	info := *cmp.Or(config.Info, &m.info)
	info.Window = max(cmp.Or(config.Window, info.Window), 0)
	return &Model{reply: m.reply, settings: settings{info: info, delay: cmp.Or(config.Delay, m.delay), unrecorded: config.NoRecording || m.unrecorded}}
}

// Describe implements model.Model.
func (m *Model) Describe(context.Context) (model.Info, error) {
	return m.info, nil
}

// Generate implements model.Model. It streams thinking and text word by word,
// then each tool call. The message it returns is the caller's to change.
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	if err := ctx.Err(); err != nil {
		return model.Message{}, err
	}
	m.record(req)
	reply, err := m.reply(ctx, req)
	reply = clone(reply)
	if reply.Role == "" {
		reply.Role = model.RoleAssistant
	}
	if emit != nil {
		if partial, err := stream(ctx, reply, m.delay, emit); err != nil {
			return partial, err
		}
	}
	return reply, err
}

// Requests returns the requests so far, oldest first. Like any request, they
// share their messages with the thread's state and must only be read.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Calls returns how many times the model was asked for a reply.
func (m *Model) Calls() int { return int(m.calls.Load()) }

func (m *Model) record(req model.Request) {
	m.calls.Add(1)
	if m.unrecorded {
		return
	}
	// Copying each history would make a long thread's record quadratic. Clipping
	// is enough to keep an append by the reader out of the thread.
	req.System, req.Tools = slices.Clip(req.System), slices.Clip(req.Tools)
	req.Before, req.Messages, req.After = slices.Clip(req.Before), slices.Clip(req.Messages), slices.Clip(req.After)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, req)
}
