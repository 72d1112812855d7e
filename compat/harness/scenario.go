package main

import (
	"encoding/json"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// scenario is one scripted conversation on one backend, as both sides play it.
type scenario struct {
	Name     string    `json:"name"`
	Backend  string    `json:"backend"`
	Mounts   []mount   `json:"mounts"`
	Window   int       `json:"window"`
	Agent    agentSpec `json:"agent"`
	Profiles []tuning  `json:"profiles,omitempty"`
	Steps    []step    `json:"steps"`
	// Replies holds the scripted model's part: under mainConversation for the agent,
	// and for a sub-agent under a mark in its job.
	Replies map[string][]reply `json:"replies"`
}

const mainConversation = "main"

// mount is a backend with the path that it serves, and its first files by inner path.
type mount struct {
	Prefix string            `json:"prefix"`
	Kind   string            `json:"kind"`
	Files  map[string][]byte `json:"files"`
}

// backends gives the kind of mount at each prefix.
var backends = map[string]map[string]string{
	"state":        {"/": "state"},
	"store":        {"/": "store"},
	"directory":    {"/": "directory"},
	"shell":        {"/": "shell"},
	"sandbox":      {"/": "sandbox"},
	"composite":    {"/": "state", "/notes/": "store", "/src/": "directory"},
	"nested":       {"/": "state", "/src/lib/": "store"},
	"routed shell": {"/": "shell", "/notes/": "store"},
}

// place says where the mount's files are: in the state, the store, or on disk.
func (m mount) place() string {
	if m.Kind == "state" || m.Kind == "store" {
		return m.Kind
	}
	return "disk"
}

// mountOf returns the mount that serves a clean path.
func (s scenario) mountOf(path string) (found mount) {
	for _, m := range s.Mounts {
		if strings.HasPrefix(path+"/", m.Prefix) && len(m.Prefix) > len(found.Prefix) {
			found = m
		}
	}
	return found
}

// agentSpec describes the agent or a sub-agent, in the words of Deep Agents. What is
// nil is inherited.
type agentSpec struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Mode        string `json:"mode,omitempty"`
	Compiled    bool   `json:"compiled,omitempty"`
	// Model is "provider:name". The name "sees" takes images, and "formats" a schema.
	Model  string `json:"model,omitempty"`
	Prompt string `json:"system_prompt,omitempty"`
	// Tools and SkillTools return their argument, text. One named "broken" fails.
	Tools       []string          `json:"tools,omitzero"`
	SkillTools  []string          `json:"skill_tools,omitzero"`
	Skills      []string          `json:"skills,omitzero"`
	Memory      []string          `json:"memory,omitzero"`
	Permissions []permission.Rule `json:"permissions,omitzero"`
	InterruptOn map[string]gate   `json:"interrupt_on,omitzero"`
	SubAgents   []agentSpec       `json:"subagents,omitzero"`
	Response    json.RawMessage   `json:"response_format,omitzero"`
	Todos       bool              `json:"todos,omitempty"`
	// Eval adds the interpreter, with these tools.
	Eval      []string `json:"eval,omitzero"`
	Summarize *sizes   `json:"summarize,omitempty"`
}

type gate struct {
	Decisions   []react.DecisionType `json:"allowed_decisions,omitzero"`
	Description string               `json:"description,omitempty"`
	// When selects the calls whose arguments hold this text.
	When string `json:"when,omitempty"`
}

// sizes are in messages. Tool offers compact_conversation.
type sizes struct {
	Trigger int  `json:"trigger"`
	Keep    int  `json:"keep"`
	Tool    bool `json:"tool,omitempty"`
}

type tuning struct {
	Key                string            `json:"key"`
	Base               *string           `json:"base_system_prompt,omitempty"`
	Suffix             *string           `json:"system_prompt_suffix,omitempty"`
	Descriptions       map[string]string `json:"tool_description_overrides,omitempty"`
	ExcludedTools      []string          `json:"excluded_tools,omitempty"`
	ExcludedMiddleware []string          `json:"excluded_middleware,omitempty"`
	GeneralPurpose     struct {
		Enabled     *bool  `json:"enabled,omitempty"`
		Description string `json:"description,omitempty"`
		Prompt      string `json:"system_prompt,omitempty"`
	} `json:"general_purpose_subagent,omitzero"`
}

// step is one call of the agent: new input, or else decisions.
type step struct {
	Thread string   `json:"thread,omitempty"`
	Say    string   `json:"say,omitempty"`
	Pin    []string `json:"pin,omitempty"`
	// Decide answers pauses, each known by the tool of its first action.
	Decide map[string][]react.Decision `json:"decide,omitempty"`
}

// reply is one turn of the scripted model. In its calls, "$saved" stands for the last
// path in the request under which the harness has saved something.
type reply struct {
	Text  string           `json:"text,omitempty"`
	Calls []model.ToolCall `json:"calls,omitempty"`
	// Overflow refuses the request as too long.
	Overflow bool `json:"overflow,omitempty"`
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func clone[T any](v T) (copied T) {
	if err := json.Unmarshal(encode(v), &copied); err != nil {
		panic(err)
	}
	return copied
}
