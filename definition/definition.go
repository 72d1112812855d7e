// Package definition says what an agent is, as canonical JSON with a digest, and lets
// a gateway check which agent a model request comes from.
//
// Package deepagent makes the documents. This one reads, compares and stores them,
// and links neither the harness nor the graph engine.
package definition

import "encoding/json"

// Agent is the content of a definition. It holds what was built, after defaults,
// inheritance and profiles. Paths are those that the agent sees, never the host's.
type Agent struct {
	// Digest and Excluded are set by New.
	Digest   string   `json:"digest,omitempty"`
	Excluded []string `json:"excluded,omitempty"`

	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	// Deepstep is the version of the library that built the agent.
	Deepstep string `json:"deepstep_version"`
	Sealed   bool   `json:"sealed"`
	// Fork marks a sub-agent that starts from its parent's conversation, and Compiled
	// one that is a graph of the user's, of which nothing more is known.
	Fork     bool `json:"fork,omitempty"`
	Compiled bool `json:"compiled,omitempty"`
	// RemoteGraph is the id of an async sub-agent's graph. Its server is not known.
	RemoteGraph string `json:"remote_graph,omitempty"`

	Model              Model `json:"model,omitzero"`
	SummarizationModel Model `json:"summarization_model,omitzero"`
	// Prompt is the system prompt with what middleware adds, less the memory.
	Prompt string `json:"prompt"`
	// Tools are in the order sent, and Middleware outermost first.
	Tools      []Tool       `json:"tools,omitempty"`
	Middleware []Middleware `json:"middleware,omitempty"`
	Profile    Profile      `json:"profile,omitzero"`
	// Settings are those of the loop, such as its step limit.
	Settings map[string]any `json:"settings,omitempty"`

	// Permissions are in the order in which they are tried.
	Permissions []Permission `json:"permissions,omitempty"`
	Approvals   []Approval   `json:"approvals,omitempty"`
	Backend     Backend      `json:"backend,omitzero"`
	Skills      []Source     `json:"skills,omitempty"`
	Memory      []Memory     `json:"memory,omitempty"`

	// SubAgents are sorted by name. Each is a definition, with a digest of its own.
	SubAgents []Agent `json:"subagents,omitempty"`
}

// Model is a model as it names itself. Its address, key and options are not known.
type Model struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	// Window is in tokens, and is given only for an agent's own model.
	Window int `json:"window,omitempty"`
}

// String returns "provider:name".
func (m Model) String() string { return m.Provider + ":" + m.Name }

// Tool is a tool as the model is shown it, with what it declares of itself.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// UserCode means that the tool's code is known only by Name and Version.
	UserCode      bool   `json:"user_code,omitempty"`
	Version       string `json:"version,omitempty"`
	ReadOnly      bool   `json:"read_only,omitempty"`
	Idempotent    bool   `json:"idempotent,omitempty"`
	InState       bool   `json:"in_state,omitempty"`
	AtMostOnce    bool   `json:"at_most_once,omitempty"`
	Timeout       string `json:"timeout,omitempty"`
	Postcondition bool   `json:"postcondition,omitempty"`
	AskIfUnknown  bool   `json:"ask_if_unknown,omitempty"`
	ReturnDirect  bool   `json:"return_direct,omitempty"`
	// OnDemand marks a tool that only some requests offer.
	OnDemand bool `json:"on_demand,omitempty"`
}

// Middleware is a middleware, with what it declares of itself.
type Middleware struct {
	Name string `json:"name"`
	// UserCode means that the middleware's code is known only by Name and Version.
	UserCode        bool           `json:"user_code,omitempty"`
	Version         string         `json:"version,omitempty"`
	Settings        map[string]any `json:"settings,omitempty"`
	OptionalPrompts []string       `json:"optional_prompts,omitempty"`
	Models          []Model        `json:"models,omitempty"`
	// Backend is set for a replacement of a built-in, which was given its own.
	Backend Backend `json:"backend,omitzero"`
}

// Profile holds the changes that profiles made for the agent's model.
type Profile struct {
	BasePrompt         string            `json:"base_prompt,omitempty"`
	PromptSuffix       string            `json:"prompt_suffix,omitempty"`
	ToolDescriptions   map[string]string `json:"tool_descriptions,omitempty"`
	ExcludedTools      []string          `json:"excluded_tools,omitempty"`
	ExcludedMiddleware []string          `json:"excluded_middleware,omitempty"`
	AddedMiddleware    []string          `json:"added_middleware,omitempty"`
}

// Permission is a rule for the file tools.
type Permission struct {
	Mode       string   `json:"mode"`
	Operations []string `json:"operations"`
	Paths      []string `json:"paths"`
}

// Approval names a tool whose calls wait for a person.
type Approval struct {
	Name string `json:"name"`
	// Decisions is empty if all are allowed.
	Decisions []string `json:"decisions,omitempty"`
	// Conditional means that user code selects the calls.
	Conditional bool `json:"conditional,omitempty"`
}

// Backend says where files are kept. A kind is "state", "store", "disk", "shell",
// "remote" or "unknown".
type Backend struct {
	Kind string `json:"kind"`
	// Routes gives the kind of each directory that is kept elsewhere.
	Routes map[string]string `json:"routes,omitempty"`
	// Artifacts is the directory for large results and old messages.
	Artifacts string `json:"artifacts"`
}

// Source is a source of skills.
type Source struct {
	Path string `json:"path"`
	// Files holds the [Hash] of every file in it, by path.
	Files map[string]string `json:"files,omitempty"`
	// Unread means that it is missing, too large, or can be read only during a run.
	Unread bool `json:"unread,omitempty"`
}

// Memory is a memory file.
type Memory struct {
	Path string `json:"path"`
	// A file that is write-denied or lies in a source of skills is Fixed. It has a
	// Hash, unless it is Unread as a Source can be.
	Fixed  bool   `json:"fixed,omitempty"`
	Hash   string `json:"hash,omitempty"`
	Unread bool   `json:"unread,omitempty"`
	// Any other has only these: "state" and "thread", "store" and "namespace", or
	// "disk" and "everyone". Both are "unknown" on a backend of the user's.
	Storage    string `json:"storage,omitempty"`
	SharedWith string `json:"shared_with,omitempty"`
}
