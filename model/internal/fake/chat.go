package fake

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/deepstep-go/deepstep/model/adaptertest"
)

// Signature is what each server's thinking is signed with, after its own prefix.
const Signature = "-signature"

// gateway is what sets one server of Chat Completions apart.
type gateway struct {
	entry object // its model in /models
	// thought is the delta for a piece of thinking, and signed the one after the last.
	thought func(piece string) object
	signed  object
	// overflow is its message, from the prompt's size and the window. Without one it cuts.
	overflow string
	timings  object
}

// The servers of Chat Completions.
var (
	LlamaCpp = gateway{
		entry:    object{"owned_by": "llamacpp", "meta": object{"n_ctx": adaptertest.Window, "n_ctx_train": 131072}},
		thought:  func(piece string) object { return object{"reasoning_content": piece} },
		overflow: "request (%d tokens) exceeds the available context size (%d tokens), try increasing it",
		timings:  object{"prompt_ms": 12.5, "predicted_ms": 250},
	}.api()
	VLLM = gateway{
		entry:    object{"owned_by": "vllm", "max_model_len": adaptertest.Window},
		thought:  func(piece string) object { return object{"reasoning": piece} },
		overflow: "This model's maximum context length is %[2]d tokens. However, your request has %[1]d input tokens.",
	}.api()
	OpenRouter = gateway{
		entry: object{
			"context_length":       adaptertest.Window,
			"architecture":         object{"input_modalities": []string{"text", "image", "file"}},
			"supported_parameters": []string{"tools", "tool_choice", "structured_outputs"},
		},
		thought: func(piece string) object {
			return object{"reasoning": piece, "reasoning_details": []object{{"type": "reasoning.text", "text": piece, "index": 0}}}
		},
		signed:   object{"reasoning_details": []object{{"type": "reasoning.text", "signature": "openrouter" + Signature, "index": 0}}},
		overflow: "This endpoint's maximum context length is %[2]d tokens. However, you requested about %[1]d tokens.",
	}.api()
	// Cutting drops what does not fit and answers as usual, like Ollama's /v1.
	Cutting = gateway{entry: object{}, thought: func(piece string) object { return object{"reasoning": piece} }}.api()
)

func (g gateway) api() API {
	g.entry["id"] = Name
	return API{
		"/v1/models": func(x *Exchange) {
			x.answer(http.StatusOK, object{"object": "list", "data": []object{g.entry}})
		},
		"/v1/chat/completions": g.complete,
	}
}

func openAIError(x *Exchange, status int, code, message string) {
	x.answer(status, object{"error": object{"message": message, "type": "invalid_request_error", "code": code}})
}

func (g gateway) complete(x *Exchange) {
	if problem := checkChat(x.Body); problem != "" {
		openAIError(x, http.StatusBadRequest, "", problem)
		return
	}
	switch {
	case x.Missing:
		openAIError(x, http.StatusNotFound, "", "The model `"+Name+"` does not exist.")
		return
	case x.tokens() > adaptertest.Window && g.overflow != "":
		openAIError(x, http.StatusBadRequest, "", fmt.Sprintf(g.overflow, x.tokens(), adaptertest.Window))
		return
	}

	finish := "stop"
	switch {
	case x.Refuse:
		finish = "content_filter"
	case x.limit("max_tokens"):
		finish = "length"
	case len(x.Calls) > 0:
		finish = "tool_calls"
	}
	send := func(delta object, finish any) {
		x.raw("", encode(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	send(object{"role": "assistant", "content": nil}, nil)
	for _, piece := range x.Thinking {
		send(g.thought(piece), nil)
	}
	if len(x.Thinking) > 0 && g.signed != nil {
		send(g.signed, nil)
	}
	for _, piece := range x.Text {
		send(object{"content": piece}, nil)
	}
	for i, call := range x.Calls {
		send(object{"tool_calls": []object{{"index": i, "id": fmt.Sprint("call_n", i), "type": "function", "function": object{"name": call.Name}}}}, nil)
		for _, piece := range halves(string(call.Args)) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, finish)
	if x.Body.Get("stream_options.include_usage").Bool() {
		usage := object{"prompt_tokens": min(x.tokens(), adaptertest.Window), "completion_tokens": x.written()}
		x.raw("", encode(object{"choices": []object{}, "usage": usage, "timings": g.timings}))
	}
	x.raw("", "[DONE]")
}

func checkChat(body gjson.Result) (problem string) {
	if strings.Contains(body.Raw, "cache_control") {
		return "unknown field cache_control"
	}
	calls := newPending()
	for _, message := range body.Get("messages").Array() {
		if message.Get("role").Str == "tool" {
			if !calls.result(message.Get("tool_call_id").Str) || message.Get("content").Type != gjson.String {
				return "a tool message must be text that answers a preceding call"
			}
			continue
		}
		if len(calls.open) > 0 {
			return "an assistant message with tool_calls must be followed by tool messages"
		}
		if message.Get("content").Type == gjson.Null {
			return "content is required"
		}
		for _, call := range message.Get("tool_calls").Array() {
			calls.call(call.Get("id").Str)
			if !gjson.Valid(call.Get("function.arguments").Str) {
				return "arguments are not JSON"
			}
		}
	}
	return ""
}

// OllaBridge never streams, reports no usage, and nests its errors as FastAPI does.
var OllaBridge = API{
	"/v1/models": Answer(http.StatusOK, `{"object":"list","data":[{"id":"`+Name+`:latest","owned_by":"ollama"}]}`),
	"/v1/chat/completions": func(x *Exchange) {
		if problem := checkChat(x.Body); problem != "" {
			x.answer(http.StatusUnprocessableEntity, object{"detail": []object{{"msg": problem}}})
			return
		}
		if x.Missing {
			x.answer(http.StatusInternalServerError, object{"detail": "Client error '404 Not Found' for url 'http://127.0.0.1:11434/api/chat'"})
			return
		}
		message := object{"role": "assistant", "content": strings.Join(x.Text, "")}
		var calls []object
		for i, call := range x.Calls {
			calls = append(calls, object{"id": fmt.Sprint("call_n", i), "type": "function", "function": object{"name": call.Name, "arguments": string(call.Args)}})
			message["content"], message["tool_calls"] = nil, calls
		}
		x.answer(http.StatusOK, object{"object": "chat.completion", "choices": []object{{"index": 0, "message": message}}})
	},
}
