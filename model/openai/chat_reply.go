package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

const (
	filtered = "a content filter stopped the reply"

	// maxWholeReply is the SDK's limit on one event of a stream.
	maxWholeReply = 32 << 20
)

// chatChunk is an event of a stream, or a whole reply. The SDK's type lacks what
// gateways add.
type chatChunk struct {
	Choices []struct {
		Delta   chatDelta  `json:"delta"`
		Message *chatDelta `json:"message"`
		Finish  string     `json:"finish_reason"`
	} `json:"choices"`
	Usage *sdk.CompletionUsage `json:"usage"`
	// Timings are llama.cpp's.
	Timings *struct {
		Prompt   float64 `json:"prompt_ms"`
		Generate float64 `json:"predicted_ms"`
	} `json:"timings"`
	Error json.RawMessage `json:"error"`
}

type chatDelta struct {
	Content          string      `json:"content"`
	Refusal          string      `json:"refusal"`
	Reasoning        string      `json:"reasoning"`
	ReasoningContent string      `json:"reasoning_content"`
	ReasoningDetails []detail    `json:"reasoning_details"`
	ToolCalls        []callDelta `json:"tool_calls"`
}

type callDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is JSON inside a string, except from gateways that leave it bare.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// complete is one exchange on Chat Completions.
func (m *Model) complete(ctx context.Context, prompt wire.Prompt, reply *wire.Reply) error {
	// NewStreaming would read nothing from a gateway that does not stream.
	var resp *http.Response
	service := sdk.NewChatCompletionService(m.options...)
	if _, err := service.New(ctx, m.chatParams(prompt), option.WithJSONSet("stream", true), option.WithResponseBodyInto(&resp)); err != nil {
		return err
	}
	defer resp.Body.Close()

	reader := chatReader{reply: reply, calls: map[int]*wire.Call{}}
	read := reader.readStream
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind == "application/json" {
		read = reader.readWhole
	}
	if err := read(resp); err != nil {
		return err
	}
	reader.reasoning.sign(reply)
	return nil
}

type chatReader struct {
	reply     *wire.Reply
	reasoning reasoning
	calls     map[int]*wire.Call // by index, the last call that had it
}

func (r *chatReader) readWhole(resp *http.Response) error {
	var chunk chatChunk
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxWholeReply)).Decode(&chunk); err != nil {
		return err
	}
	return r.add(chunk)
}

// readStream goes on after the finish reason, because the usage comes later.
func (r *chatReader) readStream(resp *http.Response) error {
	stream := ssestream.NewStream[chatChunk](ssestream.NewDecoder(resp), nil).WithEventsMode()
	defer stream.Close()
	for stream.Next() {
		if err := r.add(stream.Current()); err != nil {
			return err
		}
	}
	return stream.Err()
}

func (r *chatReader) add(chunk chatChunk) error {
	if len(chunk.Error) > 0 && string(chunk.Error) != "null" {
		return wire.ParseFailure(chunk.Error)
	}
	if usage := chunk.Usage; usage != nil && usage.PromptTokens+usage.CompletionTokens > 0 {
		input, cached := int(usage.PromptTokens), int(usage.PromptTokensDetails.CachedTokens)
		if cached > input {
			input += cached // This gateway leaves them out.
		}
		r.reply.Usage = &model.Usage{InputTokens: input, OutputTokens: int(usage.CompletionTokens), CachedTokens: cached}
	}
	if t := chunk.Timings; t != nil {
		r.reply.Timing = &model.Timing{Prompt: milliseconds(t.Prompt), Generate: milliseconds(t.Generate)}
	}
	if len(chunk.Choices) == 0 {
		return nil
	}

	choice := chunk.Choices[0]
	r.addDelta(*cmp.Or(choice.Message, &choice.Delta))
	r.reply.Done = r.reply.Done || choice.Finish != "" || choice.Message != nil
	switch choice.Finish {
	case "length":
		r.reply.Stop = model.StopLength
	case "content_filter":
		r.reply.Refusal = cmp.Or(r.reply.Refusal, filtered)
	case "error", "abort":
		return &wire.Failure{Message: "it gave up the reply: " + choice.Finish}
	}
	return nil
}

func (r *chatReader) addDelta(delta chatDelta) {
	r.reasoning.add(delta, r.reply)
	r.reply.Text(delta.Content)
	r.reply.Refusal += delta.Refusal

	for i, piece := range delta.ToolCalls {
		var args string
		if json.Unmarshal(piece.Function.Arguments, &args) != nil {
			args = string(piece.Function.Arguments)
		}
		// Some gateways give every call the index zero, or none, and some no id either.
		call := r.calls[piece.Index]
		another := call != nil && piece.Function.Name != "" && call.Name != "" &&
			(cmp.Or(piece.ID, call.ID) != call.ID || i > 0 && delta.ToolCalls[i-1].Index == piece.Index ||
				piece.ID == "" && strings.HasPrefix(args, "{") && json.Valid(call.Args))
		if call == nil || another {
			call = new(wire.Call)
			r.calls[piece.Index], r.reply.Calls = call, append(r.reply.Calls, call)
		}
		call.ID, call.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Name, piece.Function.Name)
		call.Args = append(call.Args, args...)
	}
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }
