package fake

import (
	"fmt"
	"net/http"

	"github.com/deepstep-go/deepstep/model/adaptertest"
)

// Ollama is Ollama's own API.
var Ollama = API{
	"/api/show": func(x *Exchange) {
		if x.Missing {
			x.answer(http.StatusNotFound, object{"error": "model '" + Name + "' not found"})
			return
		}
		can := []string{"completion", "tools", "thinking"}
		if x.Vision {
			can = append(can, "vision")
		}
		x.answer(http.StatusOK, object{
			"capabilities": can,
			"model_info":   object{"general.architecture": "llama", "llama.context_length": adaptertest.Window},
		})
	},
	"/api/chat": func(x *Exchange) {
		if x.tokens() > adaptertest.Window {
			x.answer(http.StatusBadRequest, object{"error": "the input length exceeds the context length"})
			return
		}
		reason := "stop"
		if x.limit("options.num_predict") {
			reason = "length"
		}
		line := func(message object) { fmt.Fprintln(x.W, encode(object{"message": message})) }
		for _, piece := range x.Thinking {
			line(object{"thinking": piece})
		}
		for _, piece := range x.Text {
			line(object{"content": piece})
		}
		for i, call := range x.Calls {
			line(object{"tool_calls": []object{{"id": fmt.Sprint("call_n", i), "function": object{"name": call.Name, "arguments": call.Args}}}})
		}
		fmt.Fprintln(x.W, encode(object{"done": true, "done_reason": reason, "prompt_eval_count": x.tokens(), "eval_count": x.written()}))
	},
}
