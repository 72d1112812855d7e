package openai

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// reasoning is how a gateway sent a reply's thinking, so that it can go back the
// same way. Chat Completions has no field for it, and gateways have added three.
type reasoning struct {
	// Field is "reasoning_content" (llama.cpp) or "reasoning" (vLLM, Ollama).
	Field string `json:"field,omitempty"`
	// Details are OpenRouter's, with the signatures of the model behind it.
	Details []detail `json:"details,omitempty"`

	joined []byte // the text of the last detail, while it grows
}

type detail map[string]any

// textFields says where each type of detail that comes in pieces has its text.
var textFields = map[any]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (r *reasoning) add(d chatDelta, reply *wire.Reply) {
	switch {
	case d.ReasoningContent != "":
		r.Field = "reasoning_content"
	case d.Reasoning != "":
		r.Field = "reasoning"
	}
	reply.Thinking(cmp.Or(d.ReasoningContent, d.Reasoning))
	for _, piece := range d.ReasoningDetails {
		r.addDetail(piece)
	}
}

// addDetail joins pieces by their type, since a signature covers the whole text and
// their index is always zero.
func (r *reasoning) addDetail(piece detail) {
	kind, _ := piece["type"].(string)
	field, n := textFields[kind], len(r.Details)
	if n == 0 || field == "" || r.Details[n-1]["type"] != kind || r.Details[n-1]["signature"] != nil {
		r.endDetail()
		r.Details = append(r.Details, detail{})
	}
	text, _ := piece[field].(string)
	r.joined = append(r.joined, text...)
	maps.DeleteFunc(piece, func(_ string, value any) bool { return value == nil || value == "" })
	maps.Copy(r.Details[len(r.Details)-1], piece)
}

func (r *reasoning) endDetail() {
	if len(r.joined) > 0 {
		last := r.Details[len(r.Details)-1]
		last[textFields[last["type"]]], r.joined = string(r.joined), nil
	}
}

func (r *reasoning) sign(reply *wire.Reply) {
	if r.endDetail(); r.Field != "" || r.Details != nil {
		data, _ := json.Marshal(r) // It was all read from JSON.
		reply.SignFirst(data)
	}
}

// reasoningFields returns what a signed block adds to its message.
func reasoningFields(block model.Block) map[string]any {
	var r reasoning
	switch err := json.Unmarshal(block.Data, &r); {
	case err == nil && r.Details != nil:
		return map[string]any{"reasoning_details": r.Details}
	case r.Field == "reasoning" || r.Field == "reasoning_content":
		return map[string]any{r.Field: block.Text}
	}
	return nil
}
