package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/internal/wire"
)

// listed is a model's entry in /models, with what gateways add to it.
type listed struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`

	// OpenRouter
	ContextLength int `json:"context_length"`
	Architecture  struct {
		Inputs []model.BlockType `json:"input_modalities"`
	} `json:"architecture"`
	Parameters []string `json:"supported_parameters"`

	// vLLM
	MaxModelLen int `json:"max_model_len"`

	// llama.cpp, whose n_ctx_train is not the window in force.
	Meta struct {
		Context int `json:"n_ctx"`
	} `json:"meta"`
}

// The owners under which servers list their models, and so give themselves away.
const (
	ownerVLLM     = "vllm"
	ownerLlamaCpp = "llamacpp"
	ownerOllama   = "library"
)

// retrieve asks the Responses server about one model. OpenAI tells only that it exists.
func (m *Model) retrieve(ctx context.Context) (wire.Traits, error) {
	var body []byte
	models := sdk.NewModelService(m.options...)
	_, err := models.Get(ctx, m.server.Name, option.WithResponseBodyInto(&body))
	if err != nil && !unlistable(err) {
		return wire.Traits{}, m.server.Explain(ctx, err, 0)
	}
	var entry listed
	_ = json.Unmarshal(body, &entry) // What cannot be read stays unknown.

	traits := m.traitsOf(entry)
	if m.server.AtHome() {
		traits.Media = []model.BlockType{model.BlockImage, model.BlockFile}
		traits.Format, traits.FormatWithTools, traits.ToolChoice = true, true, true
	}
	return traits, nil
}

// list looks for the model among a gateway's.
func (m *Model) list(ctx context.Context) (wire.Traits, error) {
	var body []byte
	models := sdk.NewModelService(m.options...)
	_, err := models.List(ctx, option.WithResponseBodyInto(&body))
	if err != nil && !unlistable(err) {
		return wire.Traits{}, m.server.Explain(ctx, err, 0)
	}
	var page struct {
		Data []listed `json:"data"`
	}
	_ = json.Unmarshal(body, &page) // What cannot be read stays unknown.

	// Ollama adds :latest to a name, and OpenRouter takes variants such as :nitro.
	name := m.server.Name
	base, _, _ := strings.Cut(name, ":")
	for _, id := range [...]string{name, name + ":latest", base} {
		if i := slices.IndexFunc(page.Data, func(e listed) bool { return strings.EqualFold(e.ID, id) }); i >= 0 {
			return m.traitsOf(page.Data[i]), nil
		}
	}
	switch {
	case len(page.Data) == 1 && page.Data[0].OwnedBy == ownerLlamaCpp:
		return m.traitsOf(page.Data[0]), nil // It answers to any name.
	case len(page.Data) > 0 && slices.Contains([]string{ownerVLLM, ownerOllama}, page.Data[0].OwnedBy):
		return wire.Traits{}, m.server.NotFound(wire.OneLine(fmt.Sprintf("it has %q", names(page.Data))))
	}
	// Other gateways have aliases that they do not list, so the request decides.
	return m.traitsOf(listed{}), nil
}

// unlistable says that chat may work all the same: the server has no such route,
// or the key is one that may not read it.
func unlistable(err error) bool {
	f, ok := errors.AsType[*wire.Failure](err)
	return wire.LacksRoute(err) || ok && (f.Status == http.StatusForbidden || strings.Contains(f.Message, "Missing scopes"))
}

func names(entries []listed) (ids []string) {
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

// traitsOf claims no ability that the entry does not show, except for images: a
// server that cannot take one says so.
func (m *Model) traitsOf(entry listed) wire.Traits {
	var t wire.Traits
	t.Window = m.server.Window(max(cmp.Or(entry.MaxModelLen, entry.Meta.Context, entry.ContextLength), 0))

	inputs := entry.Architecture.Inputs
	if inputs == nil || slices.Contains(inputs, model.BlockImage) {
		t.Media = append(t.Media, model.BlockImage)
	}
	if slices.Contains(inputs, model.BlockFile) {
		t.Media = append(t.Media, model.BlockFile)
	}

	if entry.Parameters != nil {
		t.Format = slices.Contains(entry.Parameters, "structured_outputs")
		t.ToolChoice = slices.Contains(entry.Parameters, "tool_choice")
		t.IgnoresFormat = !t.Format
	} else {
		t.Format = slices.Contains([]string{ownerVLLM, ownerLlamaCpp, ownerOllama}, entry.OwnedBy)
		t.ToolChoice = entry.OwnedBy == ownerVLLM
	}
	return t
}
