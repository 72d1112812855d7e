//go:build ollama

package provider_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/ollamatest"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/adaptertest"
	"github.com/deepstep-go/deepstep/model/provider"
)

// parrotFor returns the name of a model on the Ollama at address that plays scene.
func parrotFor(t *testing.T, address string, scene adaptertest.Scene) string {
	t.Helper()
	switch {
	case scene.Missing:
		return "absent"
	case scene.Refuse:
		t.Skip("Ollama has no refusals")
	case scene.Vision:
		t.Skip("the generated model has no vision")
	}
	pieces := scene.Text
	if scene.Thinking != nil {
		pieces = slices.Concat([]string{"<think>"}, scene.Thinking, []string{"</think>"}, pieces)
	}
	for _, call := range scene.Calls {
		pieces = append(pieces, fmt.Sprintf(`{"name": %q, "arguments": %s}`, call.Name, call.Args))
	}
	return ollamatest.Parrot(t, address, pieces...)
}

func TestRealServer(t *testing.T) {
	address := ollamatest.Start(t)
	for _, name := range []string{"ollama", "gateway", "openai", "anthropic"} {
		open := func(t *testing.T, scene adaptertest.Scene, client *http.Client) model.Model {
			cfg := provider.Config{BaseURL: address, HTTPClient: client}
			if scene.Thinking != nil {
				cfg.Think = "on"
			}
			m, err := provider.Open(name+":"+parrotFor(t, address, scene), cfg)
			require.NoError(t, err)
			return m
		}
		t.Run(name, func(t *testing.T) {
			adaptertest.Run(t, adaptertest.Adapter{Open: open})

			t.Run("a tool's image does not fail a model without vision", func(t *testing.T) {
				call, image := model.ToolCall{ID: "1", Name: "read"}, model.Content{{Type: model.BlockImage, MIMEType: "image/png", Data: []byte("\x89PNG")}}
				m := open(t, adaptertest.Scene{Text: []string{"Yes."}}, nil)
				reply, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{
					model.User("Read it."), model.Assistant("", call), model.ToolResult(call, image),
				}}, nil)
				require.NoError(t, err)
				assert.Equal(t, "Yes.", reply.Text())
			})

			t.Run("only its own API reports timings", func(t *testing.T) {
				var got model.Timing
				ctx := model.WithTiming(t.Context(), func(timing model.Timing) { got = timing })
				_, err := open(t, adaptertest.Scene{Text: []string{"Yes."}}, nil).Generate(ctx, hi, nil)
				require.NoError(t, err)
				assert.Equal(t, name == "ollama", got.Load > 0 && got.Prompt > 0 && got.Generate > 0, "%+v", got)
			})

			t.Run("only its own API refuses a long prompt", func(t *testing.T) {
				m := open(t, adaptertest.Scene{Text: []string{"Yes."}}, nil)
				_, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{model.User(strings.Repeat("word ", 5000))}}, nil)
				if name == "ollama" {
					assert.ErrorAs(t, err, new(*model.OverflowError))
				} else {
					assert.Equal(t, &model.CutError{Sent: 5000, Read: ollamatest.TrainedLength}, err)
				}
			})
		})
	}
}
