package fake

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/deepstep-go/deepstep/model/adaptertest"
)

// Anthropic is the Messages API.
var Anthropic = API{
	"/v1/models/" + Name: func(x *Exchange) {
		if x.Missing {
			anthropicError(x, http.StatusNotFound, "not_found_error", "model: "+Name)
			return
		}
		yes := object{"supported": true}
		x.answer(http.StatusOK, object{
			"id": Name, "type": "model", "max_input_tokens": adaptertest.Window, "max_tokens": 1000,
			"capabilities": object{
				"image_input": object{"supported": x.Vision}, "pdf_input": object{"supported": x.Vision}, "structured_outputs": yes,
				"thinking": object{"supported": true, "types": object{"adaptive": yes, "disabled": yes}},
			},
		})
	},
	"/v1/messages": message,
}

func anthropicError(x *Exchange, status int, kind, message string) {
	x.answer(status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

func message(x *Exchange) {
	problem := checkMessages(x.Body)
	if x.tokens() > adaptertest.Window {
		problem = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", x.tokens(), adaptertest.Window)
	}
	if x.Request.Header.Get("Anthropic-Version") == "" {
		problem = "anthropic-version: header is required"
	}
	if problem != "" {
		anthropicError(x, http.StatusBadRequest, "invalid_request_error", problem)
		return
	}

	end := object{"stop_reason": "end_turn"}
	switch {
	case x.Refuse:
		end = object{"stop_reason": "refusal", "stop_details": object{"type": "refusal", "explanation": "It is against the usage rules."}}
	case x.limit("max_tokens"):
		end["stop_reason"] = "max_tokens"
	case len(x.Calls) > 0:
		end["stop_reason"] = "tool_use"
	}
	// Nearly all of the prompt is cached, as in an agent's later turns.
	usage := object{"input_tokens": 2, "cache_creation_input_tokens": 3, "cache_read_input_tokens": x.tokens() - 5, "output_tokens": 1}
	x.event("message_start", object{"message": object{"role": "assistant", "content": []object{}, "usage": usage}})
	x.event("ping", object{})

	index := 0
	block := func(start object, kind, field string, pieces []string, more ...object) {
		x.event("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces {
			x.event("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range more {
			x.event("content_block_delta", object{"index": index, "delta": delta})
		}
		x.event("content_block_stop", object{"index": index})
		index++
	}
	if len(x.Thinking) > 0 {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", x.Thinking,
			object{"type": "signature_delta", "signature": "anthropic" + Signature})
	}
	if len(x.Text) > 0 {
		block(object{"type": "text", "text": ""}, "text_delta", "text", x.Text)
	}
	for i, call := range x.Calls {
		pieces := halves(string(call.Args))
		if string(call.Args) == "{}" {
			pieces = []string{""}
		}
		block(object{"type": "tool_use", "id": fmt.Sprint("toolu_", i), "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", pieces)
	}
	x.event("message_delta", object{"delta": end, "usage": object{"output_tokens": x.written()}})
	x.event("message_stop", object{})
}

var toolUseID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func checkMessages(body gjson.Result) (problem string) {
	if strings.Count(body.Raw, `"cache_control"`) > 4 {
		return "A maximum of 4 blocks with cache_control may be provided."
	}
	if body.Get("max_tokens").Int() == 0 {
		return "max_tokens: Field required"
	}
	calls := newPending()
	for _, message := range body.Get("messages").Array() {
		blocks := message.Get("content").Array()
		if len(blocks) == 0 {
			return "all messages must have non-empty content"
		}
		for len(blocks) > 0 && blocks[0].Get("type").Str == "tool_result" && calls.result(blocks[0].Get("tool_use_id").Str) {
			blocks = blocks[1:]
		}
		if len(calls.open) > 0 {
			return "`tool_use` ids were found without `tool_result` blocks immediately after"
		}
		for _, block := range blocks {
			if problem := checkBlock(block, calls); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func checkBlock(block gjson.Result, calls *pending) (problem string) {
	switch kind, id := block.Get("type").Str, block.Get("id").Str; {
	case kind == "tool_result":
		return "unexpected `tool_use_id` found in `tool_result` blocks"
	case kind == "text" && strings.TrimSpace(block.Get("text").Str) == "":
		return "text content blocks must contain non-whitespace text"
	case kind == "thinking" && block.Get("signature").Str != "anthropic"+Signature:
		return "Invalid `signature` in `thinking` block"
	case kind == "tool_use" && (calls.call(id) || !toolUseID.MatchString(id) || !block.Get("input").IsObject()):
		return "`tool_use` ids must be plain and unique, and their input an object"
	}
	return ""
}
