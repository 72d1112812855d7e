package profile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

var qwen = model.Info{Provider: "ollama", Name: "qwen3:8b"}

func TestKeyIsSplitAtItsFirstColon(t *testing.T) {
	for key, want := range map[string]bool{
		"ollama": true, "ollama:qwen3:8b": true, "Ollama:Qwen3:8B": true,
		"ollama:qwen3": false, "ollama:qwen3:4b": false, "qwen3:8b": false, "openai": false,
	} {
		assert.Equal(t, want, profile.Profile{Key: key}.Matches(qwen), key)
	}
	assert.True(t, profile.Profile{Key: "ollama:qwen3"}.Matches(model.Info{Provider: "ollama", Name: "qwen3:latest"}))
	assert.True(t, profile.Profile{Key: "ollama:qwen3:latest"}.Matches(model.Info{Provider: "ollama", Name: "qwen3"}))
}

func TestMalformedKeysAreRefused(t *testing.T) {
	for _, key := range []string{"", ":", "ollama:", ":qwen3", " ollama", "ollama :qwen3", "ollama: qwen3", "ollama:qwen3:\n"} {
		assert.ErrorContains(t, profile.Profile{Key: key}.Validate(), "empty or padded", key)
	}
	require.NoError(t, profile.Profile{Key: "ollama:qwen3:8b"}.Validate())
	assert.ErrorContains(t, profile.Profile{Key: "ollama", Middleware: []react.Middleware{nil}}.Validate(), "nil")
}

type part struct{ name, from string }

func (p part) Name() string { return p.name }

func TestModelsProfileLiesOverItsProvidersAndLaterOverEarlier(t *testing.T) {
	descriptions := map[string]string{"ls": "provider", "glob": "provider"}
	merged := profile.For(qwen,
		profile.Profile{
			Key: "ollama:qwen3:8b", PromptSuffix: new("model"), ToolDescriptions: map[string]string{"ls": "model"},
			ExcludedTools: []string{"grep", "delete"}, Middleware: []react.Middleware{part{"c", "model"}, part{"a", "model"}},
			GeneralPurpose: profile.GeneralPurpose{Enabled: new(true)},
		},
		profile.Profile{
			Key: "ollama", BasePrompt: new("earlier"), PromptSuffix: new("provider"), ToolDescriptions: descriptions,
			ExcludedTools: []string{"delete"}, ExcludedMiddleware: []string{"x"}, Middleware: []react.Middleware{part{"a", "provider"}, part{"b", "provider"}},
			GeneralPurpose: profile.GeneralPurpose{Enabled: new(false), Description: "provider"},
		},
		profile.Profile{Key: "ollama", BasePrompt: new("later")},
		profile.Profile{Key: "openai", BasePrompt: new("another's")},
	)

	assert.Equal(t, profile.Profile{
		Key: "ollama:qwen3:8b", BasePrompt: new("later"), PromptSuffix: new("model"),
		ToolDescriptions: map[string]string{"ls": "model", "glob": "provider"},
		ExcludedTools:    []string{"delete", "grep"}, ExcludedMiddleware: []string{"x"},
		Middleware:     []react.Middleware{part{"a", "model"}, part{"b", "provider"}, part{"c", "model"}},
		GeneralPurpose: profile.GeneralPurpose{Enabled: new(true), Description: "provider"},
	}, merged)
	assert.Equal(t, "provider", descriptions["ls"], "the caller's values are unchanged")
}

func TestBuiltInsFollowTheModelThroughAGateway(t *testing.T) {
	claude := model.Info{Provider: "openrouter", Name: "anthropic/claude-sonnet-4.6"}
	assert.Regexp(t, "in one turn.*check it", *profile.For(claude).PromptSuffix)
	assert.Contains(t, *profile.For(model.Info{Provider: "ollama", Name: "Nemotron-3-nano"}).PromptSuffix, "make a tool call")
	assert.Equal(t, "TodoListMiddleware", profile.For(model.Info{Provider: "openai", Name: "gpt-5.1-codex"}).Middleware[0].Name())
	assert.Equal(t, profile.Profile{Key: "ollama:qwen3:8b"}, profile.For(qwen))

	assert.Empty(t, *profile.For(claude, profile.Profile{Key: "openrouter", PromptSuffix: new("")}).PromptSuffix)
}
