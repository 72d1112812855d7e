package fake

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/deepstep-go/deepstep/model/adaptertest"
)

// OpenAI is the Responses API.
var OpenAI = API{
	"/v1/models/" + Name: func(x *Exchange) {
		if x.Missing {
			openAIError(x, http.StatusNotFound, "model_not_found", "The model '"+Name+"' does not exist")
			return
		}
		x.answer(http.StatusOK, object{"id": Name, "object": "model", "owned_by": "system"})
	},
	"/v1/responses": respond,
}

func respond(x *Exchange) {
	if code, problem := checkResponses(x.Body); problem != "" {
		openAIError(x, http.StatusBadRequest, code, problem)
		return
	}
	x.event("response.created", object{"response": object{"status": "in_progress", "error": nil}})
	if x.tokens() > adaptertest.Window {
		x.event("error", object{"error": object{"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}})
		return
	}
	end, response := "response.completed", object{"status": "completed"}
	if x.limit("max_output_tokens") {
		end, response = "response.incomplete", object{"status": "incomplete", "incomplete_details": object{"reason": "max_output_tokens"}}
	}

	item := func(fields object, delta string, pieces []string, done object) {
		x.event("response.output_item.added", object{"item": fields})
		for _, piece := range pieces {
			x.event(delta, object{"delta": piece})
		}
		for name, value := range done {
			fields[name] = value
		}
		x.event("response.output_item.done", object{"item": fields})
	}
	if len(x.Thinking) > 0 {
		item(object{"type": "reasoning", "id": "rs_1", "encrypted_content": "partial"}, "response.reasoning_summary_text.delta", x.Thinking, object{
			"encrypted_content": "openai" + Signature,
			"summary":           []object{{"type": "summary_text", "text": strings.Join(x.Thinking, "")}},
		})
	}
	if x.Refuse {
		item(object{"type": "message", "id": "msg_1"}, "response.refusal.delta", []string{"I cannot", " help with that."}, nil)
	}
	if len(x.Text) > 0 {
		item(object{"type": "message", "id": "msg_1", "phase": "final_answer"}, "response.output_text.delta", x.Text, nil)
	}
	for i, call := range x.Calls {
		item(object{"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": fmt.Sprint("call_n", i), "name": call.Name, "arguments": ""},
			"response.function_call_arguments.delta", halves(string(call.Args)), object{"arguments": string(call.Args)})
	}
	response["usage"] = object{"input_tokens": x.tokens(), "output_tokens": x.written(), "input_tokens_details": object{"cached_tokens": 3}}
	x.event(end, object{"response": response})
}

func checkResponses(body gjson.Result) (code, problem string) {
	if body.Get("store").Type != gjson.False || strings.Contains(body.Raw, "cache_control") {
		return "", "this server stores nothing and takes no cache marks"
	}
	calls, items := newPending(), body.Get("input").Array()
	for i, item := range items {
		switch id := item.Get("call_id").Str; item.Get("type").Str {
		case "reasoning":
			if item.Get("encrypted_content").Str != "openai"+Signature {
				return "invalid_encrypted_content", "The encrypted content could not be verified."
			}
			if !item.Get("summary").IsArray() || i+1 == len(items) || items[i+1].Get("role").Str == "user" {
				return "", "a reasoning item needs its summary and its following item"
			}
		case "function_call":
			if calls.call(id) || id == "" || len(id) > 64 {
				return "", "invalid call_id"
			}
		case "function_call_output":
			if !calls.result(id) || !item.Get("output").Exists() {
				return "", "no tool call found for an output"
			}
		}
	}
	if len(calls.open) > 0 {
		return "", "no tool output found for a function call"
	}
	return "", ""
}
