// Package setup turns flags and a config file into an agent, for every command that
// needs one:
//
//	settings, err := flags.Apply(setup.Default()) // or what a thread remembers
//	blueprint, err := setup.Open(ctx, settings, own)
//	defer blueprint.Close()
//	agent, err := blueprint.Build(ctx, saver)
package setup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

const (
	defaultModel = "ollama:qwen3:8b"
	// maker marks the threads whose graph the command can rebuild.
	maker = "deepstep run"
)

// Settings is what a thread remembers, as its metadata. That is never encrypted, so
// no field holds a secret or a prompt. Nor is any left out when empty, since new
// metadata is merged into the old.
type Settings struct {
	MadeBy string `json:"made_by"`
	Model  string `json:"model"`
	// BaseURL is empty if the provider's variable, or its default, gives the address.
	BaseURL string `json:"base_url"`
	// Context is the window in tokens, or zero for the model's own.
	Context int `json:"context"`
	// Dir is absolute, or empty if the files live in the thread.
	Dir            string `json:"dir"`
	Shell          Shell  `json:"shell"`
	Todos          bool   `json:"todos"`
	Sealed         bool   `json:"sealed"`
	RecursionLimit int    `json:"recursion_limit"`
	// These three come from flags, and add to the lists of the config file.
	Approve []string `json:"approve"`
	Skills  []string `json:"skills"`
	Memory  []string `json:"memory"`

	// Config is an absolute path, or empty. ConfigSum identifies what the file said
	// when the user last named it, and Rules words its approvals and permissions.
	Config    string   `json:"config"`
	ConfigSum string   `json:"config_sum"`
	Rules     []string `json:"rules"`
	// Flagged names the settings in which a flag has overruled any config file.
	Flagged []string `json:"flagged"`
}

// Default returns the settings of a new thread.
func Default() Settings {
	return Settings{MadeBy: maker, Model: defaultModel, Approve: []string{}, RecursionLimit: graph.DefaultRecursionLimit}
}

// Made reports whether the thread's metadata holds settings that the command put there.
// A server's clients can write any metadata, but cannot remove the graph_id that it adds.
func Made(thread checkpoint.Thread) bool {
	return thread.Metadata["made_by"] == maker && thread.Metadata["graph_id"] == nil
}

// Remembered returns the settings of a thread that the command made.
func Remembered(thread checkpoint.Thread) (s Settings, _ error) {
	if !Made(thread) {
		return s, fmt.Errorf("thread %q was not made by `deepstep run`: continue it with the program that made it, or read it with `deepstep threads show`", thread.ID)
	}
	if err := convert(thread.Metadata, &s); err != nil || s.Model == "" || s.RecursionLimit < 1 || !slices.Contains(shells, s.Shell) {
		return s, fmt.Errorf("the settings of thread %q are damaged: restore it from a backup, or start another", thread.ID)
	}
	return s, nil
}

// Metadata returns what to pass to graph.Metadata, for the thread to remember s.
func (s Settings) Metadata() (metadata map[string]any, err error) {
	err = convert(s, &metadata)
	return metadata, err
}

func convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (s Settings) String() string {
	text := s.Model
	if s.BaseURL != "" {
		text += " at " + s.BaseURL
	}
	text += ", files in " + s.place()
	if s.Shell != NoShell {
		text += ", " + string(s.Shell) + " shell"
	}
	if s.Sealed {
		text += ", sealed"
	}
	if s.Config != "" {
		text += ", config " + s.Config
	}
	if len(s.Approve) > 0 {
		text += ", asks before " + strings.Join(s.Approve, ", ")
	}
	return text
}

func (s Settings) place() string { return cmp.Or(s.Dir, "the thread") }

// SameRules reports whether a call that waits under old would wait under s too, and
// then run in the same place. If not, even a rejected call might run.
func (s Settings) SameRules(old Settings) bool {
	return s.Dir == old.Dir && s.Shell == old.Shell && slices.Equal(s.Rules, old.Rules) && len(missing(old.Approve, s.Approve)) == 0
}

// Risks lists the changes from old that the user must hear of.
func (s Settings) Risks(old Settings) (notes []string) {
	for _, tool := range missing(old.Approve, s.Approve) {
		notes = append(notes, fmt.Sprintf("this thread no longer asks before %s, since --approve replaces its list", tool))
	}
	dropped, added := missing(old.Rules, s.Rules), missing(s.Rules, old.Rules)
	for _, rule := range dropped {
		notes = append(notes, "this thread no longer has the rule: "+rule)
	}
	// A new rule, or a new order, can let through what an old rule stops.
	for _, rule := range added {
		notes = append(notes, "this thread has a new rule: "+rule)
	}
	if !slices.Equal(missing(old.Rules, dropped), missing(s.Rules, added)) {
		notes = append(notes, "this thread's rules are in a new order, and the first permission that matches decides")
	}
	if s.Dir != old.Dir {
		notes = append(notes, fmt.Sprintf("this thread's files are now those in %s; the earlier ones stay in %s", s.place(), old.place()))
	}
	return notes
}

// missing returns the items of list that other lacks.
func missing(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(other, item) })
}

// union joins lists, in order and with no item twice.
func union(lists ...[]string) []string {
	all := []string{}
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
