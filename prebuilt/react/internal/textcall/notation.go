package textcall

import (
	"encoding/json"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// openers are the tags with which model families start their calls, and closers the
// marks that may follow one. Templates mix tags and notations, and a server may have
// eaten some of the tags, so any of them is accepted with any notation.
var (
	openers = []string{
		"<tool_call>", "<toolcall>", "<TOOLCALL>", // Qwen, Hermes, GLM, Nemotron
		"<function=",                  // Qwen3-Coder, Llama 3.1
		"<|python_tag|>",              // Llama 3
		"[TOOL_CALLS]",                // Mistral
		"<|tool_call|>", "functools[", // Granite, Phi
		"<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", // DeepSeek, Cogito
		"<|tool_call>", "<start_function_call>", // Gemma 4, FunctionGemma
		"<|tool_call_start|>",       // LFM2
		"<function_calls>",          // OLMo 3
		"<|START_ACTION|>",          // Command
		"<|channel|>commentary to=", // gpt-oss
	}
	closers = []string{
		"</tool_call>", "</toolcall>", "</TOOLCALL>", "<|/tool_call|>", "<|eom_id|>", "<|eot_id|>",
		"<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>", "<tool_call|>", "<end_function_call>", "<|tool_call_end|>",
		"</function_calls>", "<|END_ACTION|>", "<|call|>", "<|im_end|>", "</s>", "```", ",", ";",
	}
)

// calls reads calls, and the tags around them, up to the end of the text or to a
// place where something else follows a call.
func (r *reader) calls() (calls []model.ToolCall, ok bool) {
	for {
		opened := r.tags() || len(calls) == 0
		before := *r
		more, ok := r.call()
		if !ok {
			*r = before
			return calls, !opened
		}
		calls = append(calls, more...)
	}
}

// tags consumes what stands between calls, and reports whether it opens another.
func (r *reader) tags() (opened bool) {
	for {
		switch r.space(); {
		case strings.HasPrefix(r.rest, "<function="): // it holds the name
			return true
		case strings.HasPrefix(r.rest, "functools["): // its bracket opens the list
			r.take("functools")
		case r.take(openers...), r.take("```json"):
			opened = true
		case !r.take(closers...):
			return opened
		}
	}
}

// call reads one call, or one list of them.
func (r *reader) call() ([]model.ToolCall, bool) {
	switch {
	case r.take("["):
		var calls []model.ToolCall
		for !r.take("]") {
			more, ok := r.single()
			if calls = append(calls, more...); !ok || !r.endsItem("]") {
				return nil, false
			}
		}
		return calls, len(calls) > 0
	case r.take("<function="):
		name, _ := r.until(">")
		args, ok := r.tagged()
		return []model.ToolCall{{Name: strings.TrimSpace(name), Args: args}}, ok && r.take("</function>")
	}
	return r.single()
}

// single reads a JSON object, or a name and its arguments.
func (r *reader) single() ([]model.ToolCall, bool) {
	if r.space(); strings.HasPrefix(r.rest, "{") {
		object, ok := r.literal(nil)
		if !ok {
			return nil, false
		}
		return fromObject(object)
	}
	r.take("function<｜tool▁sep｜>", "call:")
	name := r.word()
	var args []byte
	var ok bool
	switch r.space(); {
	case r.take("("):
		args, ok = r.members(nil, "=", ")")
	case strings.HasPrefix(r.rest, "<arg_key>"), strings.HasPrefix(r.rest, "</tool_call>"):
		args, ok = r.tagged()
		ok = ok && strings.HasPrefix(r.rest, "</tool_call>") // or else arguments may be missing
	default:
		for r.take("[ARGS]", "<｜tool▁sep｜>", "```json", "<|constrain|>", "json", "<|message|>") {
			continue
		}
		if r.take("{") {
			args, ok = r.members(nil, ":", "}")
		}
	}
	return []model.ToolCall{{Name: name, Args: args}}, ok && name != ""
}

// tagged reads arguments that each have a tag. They all become strings, which a tool
// decodes where it wants another type.
func (r *reader) tagged() ([]byte, bool) {
	if r.take("{") {
		return r.members(nil, ":", "}")
	}
	for args := []byte("{"); ; {
		var key, text string
		var ok bool
		switch {
		case r.take("<parameter="):
			key, _ = r.until(">")
			text, ok = r.until("</parameter>")
			// One line break on each side belongs to the tags.
			text = strings.TrimPrefix(strings.TrimPrefix(text, "\r\n"), "\n")
			if line, broken := strings.CutSuffix(text, "\n"); broken {
				text = strings.TrimSuffix(line, "\r")
			}
			ok = ok && !strings.Contains(text, "\n<parameter=") // its end tag is missing
		case r.take("<arg_key>"):
			if key, _ = r.until("</arg_key>"); r.take("<arg_value>") {
				text, ok = r.until("</arg_value>")
			}
		default:
			return append(args, '}'), true
		}
		if !ok {
			return nil, false
		}
		args = appendString(appendKey(args, strings.TrimSpace(key)), text)
	}
}

// fromObject reads the JSON forms of a call. An object with any other key, such as a
// tool's description, is data.
func fromObject(object []byte) (calls []model.ToolCall, ok bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return nil, false
	}
	delete(members, "id")
	delete(members, "tool_call_id")
	delete(members, "type")
	if inner := members["function"]; len(members) == 1 && inner != nil {
		return fromObject(inner)
	}
	if list := members["tool_calls"]; len(members) == 1 && list != nil {
		return (&reader{rest: string(list)}).call()
	}
	var call model.ToolCall
	for key, member := range members {
		switch key {
		case "name", "tool", "tool_name", "function":
			_ = json.Unmarshal(member, &call.Name) // anything but a string leaves no name
		case "arguments", "parameters", "args", "input", "tool_input":
			var encoded string
			if call.Args = member; json.Unmarshal(member, &encoded) == nil {
				call.Args = json.RawMessage(strings.TrimSpace(encoded))
			}
			if len(call.Args) == 0 {
				call.Args = json.RawMessage("{}")
			}
		}
	}
	ok = len(members) == 2 && call.Name != "" && json.Valid(call.Args) && call.Args[0] == '{'
	return []model.ToolCall{call}, ok
}
