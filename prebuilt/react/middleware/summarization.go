package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/prebuilt/internal/invalid"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/reducers"
)

// ContextSize is an amount of conversation. Of the fields that are set, the one that
// is reached first counts.
type ContextSize struct {
	Tokens   int `json:"tokens,omitempty"`
	Messages int `json:"messages,omitempty"`
	// Fraction is a share of the window, from 0 to 1.
	Fraction float64 `json:"fraction,omitempty"`
}

// SummarizationConfig configures Summarization. Model and Trigger are required.
type SummarizationConfig struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Model writes the summaries.
	Model model.Model
	// Window is the size in tokens that fractions refer to, and that each request to
	// Model must fit. Zero means Model's own.
	Window int
	// Trigger is the size at which the conversation is summarized.
	Trigger ContextSize
	// Keep is how much of its end stays as it is. The default is 20 messages. What is
	// kept takes at most half of the window, and of a Trigger in tokens.
	Keep ContextSize
	// Prompt replaces the instructions for writing a summary.
	Prompt string
}

type summarization struct {
	SummarizationConfig
	trigger, keep compact.Size
}

const summarizationName = "SummarizationMiddleware"

// Summarization replaces the older messages with a summary, in the state itself, once
// the conversation reaches a size. The user's request and the to-do list are carried
// over word for word. It suits a long chat. To keep the originals, and to count the
// system prompt and tools, use package deepagent/summarize.
func Summarization(config SummarizationConfig) react.Middleware {
	m := &summarization{
		SummarizationConfig: config,
		trigger:             compact.Size(config.Trigger), keep: compact.Size(cmp.Or(config.Keep, ContextSize{Messages: 20})),
	}
	err := errors.Join(m.trigger.Check("Trigger"), m.keep.Check("Keep"))
	switch {
	case err != nil:
	case config.Model == nil:
		err = errors.New("there is no Model: pass the one that is to write summaries")
	case config.Window < 0:
		err = fmt.Errorf("the Window is %d: pass a size in tokens, or zero to ask the model", config.Window)
	case config.Trigger == ContextSize{}:
		err = errors.New("there is no Trigger, so nothing would be summarized: set one, such as ContextSize{Fraction: 0.8}")
	case config.Trigger.Messages > 0 && m.keep.Messages >= config.Trigger.Messages:
		err = fmt.Errorf("keeping %d messages reaches the Trigger again: set a smaller Keep", m.keep.Messages)
	}
	if err != nil {
		return invalid.Middleware(summarizationName, err)
	}
	return m
}

func (*summarization) Name() string { return summarizationName }

func (m *summarization) BeforeModel(ctx context.Context, s react.State) (graph.Command, error) {
	window, err := m.window(ctx)
	if err != nil {
		return graph.Command{}, err
	}
	trigger := m.trigger.In(window)
	sample, size := sampleConversation(s.Messages)
	if len(s.Messages) < trigger.Messages && size < trigger.Tokens {
		return graph.Command{}, nil
	}
	rate, keep := sample.Rate(), m.keep.In(window)
	keep.Tokens = int(float64(keep.Tokens) / rate)
	cut := compact.Cut(s.Messages, keep, int(float64(min(window, trigger.Tokens))/rate/2))
	job := compact.Job{
		Model: m.Model, Window: window, Prompt: m.Prompt, Sample: sample,
		Older: s.Messages[:cut], Kept: s.Messages[cut:], Room: int(float64(window) / rate / 3),
	}
	if !job.Worthwhile() {
		return graph.Command{}, nil
	}
	if job.Todos, err = compact.Todos(ctx, Todos); err != nil {
		return graph.Command{}, err
	}
	digest, err := compact.Summarize(ctx, job)
	if err != nil {
		return graph.Command{}, err
	}
	return graph.Update(react.Messages.Write(append([]model.Message{reducers.RemoveAllMessages(), digest}, job.Kept...))), nil
}

func (m *summarization) window(ctx context.Context) (int, error) {
	if m.Window > 0 {
		return compact.WindowNow(ctx, m.Model, m.Window), nil
	}
	info, err := m.Model.Describe(ctx)
	if err == nil && info.Window == 0 {
		err = graph.Permanent(fmt.Errorf("model %s:%s does not report its context window: set SummarizationConfig.Window", info.Provider, info.Name))
	}
	return compact.WindowNow(ctx, m.Model, info.Window), err
}

// sampleConversation returns the size of messages, corrected by the usage that the
// last reply reports.
func sampleConversation(messages []model.Message) (sample tokens.Sample, size int) {
	size = tokens.Messages(messages...)
	for i, m := range slices.Backward(messages) {
		if m.Role != model.RoleAssistant {
			continue
		}
		if m.Usage != nil {
			sample = tokens.Sample{Estimated: size - tokens.Messages(messages[i:]...), Reported: m.Usage.InputTokens}
		}
		break
	}
	return sample, sample.Correct(size)
}
