// Package sandbox runs one JavaScript program in a process of its own.
//
// QuickJS checks its deadline only between bytecodes and in regular expressions, so a
// built-in such as Array(2**32-1).indexOf(1) runs on for minutes, and Go cannot stop a
// goroutine. A process can be killed. It is the program's own executable, which this
// package's init turns into the engine, so there is nothing to install.
//
// A program is deterministic: its clock, its random numbers and the order of its
// results are all given to it. It can therefore be replayed.
package sandbox

import "encoding/json"

// Program is what to run.
type Program struct {
	Code string `json:"code"`
	// Variables is the Variables of an earlier program's Ending.
	Variables string `json:"variables"`
	// Tools maps the properties of the object tools to the names of tools.
	Tools map[string]string `json:"tools"`
	Seed  uint32            `json:"seed"`
	// Now is the time in Unix milliseconds.
	Now int64 `json:"now"`

	// MaxMemory and MaxVariables count bytes. MaxText is how much of the console's
	// output, and of the last value, is of any use.
	MaxMemory    int `json:"maxMemory"`
	MaxVariables int `json:"maxVariables"`
	MaxText      int `json:"maxText"`
}

// Call is a program's call of a tool. It comes from untrusted code.
type Call struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	// Schema is the responseSchema of a call of task.
	Schema json.RawMessage `json:"schema"`
}

// Result settles the oldest call that is pending.
type Result struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	// Now is when the call ended, in Unix milliseconds.
	Now int64 `json:"now"`
}

// Ending is how a program ended.
type Ending struct {
	// Text is the last value, or else what was thrown.
	Text  string `json:"text"`
	Threw bool   `json:"threw"`
	// Saved is false if the variables could not be read. Otherwise they are in
	// Variables, except for those that Lost names, each with the reason.
	Saved     bool     `json:"saved"`
	Variables string   `json:"variables"`
	Lost      []string `json:"lost"`
}

// A message goes from the engine to its parent. One field is set.
type message struct {
	Log  *string `json:"log"`
	Call *Call   `json:"call"`
	// Idle means that the program waits for a Result.
	Idle bool `json:"idle"`
	// End comes twice: with the value, and then with the variables.
	End *Ending `json:"end"`
}

const (
	// engineVariable, in the environment, makes the process an engine.
	engineVariable = "DEEPSTEP_JAVASCRIPT_ENGINE"
	// ready precedes the messages, since other packages' inits may have printed.
	ready = "deepstep: the engine is ready\n"
)
