package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

const (
	defaultModel = "ollama:qwen3:8b"
	// maker marks the threads whose graph the command can rebuild.
	maker = "deepstep run"
)

// settings is what a thread remembers, as its metadata. The server's address is left
// out: it may hold credentials, and belongs to the machine.
type settings struct {
	MadeBy string `json:"made_by"`
	Model  string `json:"model"`
	// Dir is absolute, or empty if the files live in the thread.
	Dir            string   `json:"dir"`
	Approve        []string `json:"approve"`
	RecursionLimit int      `json:"recursion_limit"`
}

func defaultSettings() settings {
	return settings{MadeBy: maker, Model: defaultModel, Approve: []string{}, RecursionLimit: graph.DefaultRecursionLimit}
}

// settingsOf returns what a thread remembers.
func settingsOf(thread checkpoint.Thread) (s settings, _ error) {
	if thread.Metadata["made_by"] != maker {
		return s, fmt.Errorf("thread %q was not made by `deepstep run`: continue it with the program that made it, or read it with `deepstep threads show`", thread.ID)
	}
	if err := convert(thread.Metadata, &s); err != nil || s.Model == "" || s.RecursionLimit < 1 {
		return s, fmt.Errorf("the settings of thread %q are damaged: restore it from a backup, or start another", thread.ID)
	}
	return s, nil
}

func (s settings) metadata() (metadata map[string]any, err error) {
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

func (s settings) String() string {
	text := s.Model + ", files in " + s.place()
	if len(s.Approve) > 0 {
		text += ", asks before " + strings.Join(s.Approve, ", ")
	}
	return text
}

func (s settings) place() string { return cmp.Or(s.Dir, "the thread") }

// risks lists the changes from old that the user must hear of.
func (s settings) risks(old settings) (notes []string) {
	for _, tool := range old.Approve {
		if !slices.Contains(s.Approve, tool) {
			notes = append(notes, fmt.Sprintf("this thread no longer asks before %s, since --approve replaces its list", tool))
		}
	}
	if s.Dir != old.Dir {
		notes = append(notes, fmt.Sprintf("this thread's files are now those in %s; the earlier ones stay in %s", s.place(), old.place()))
	}
	return notes
}

// overrides are the flags that change settings.
type overrides struct {
	flags *pflag.FlagSet
	given settings
}

// addLimits adds the flags that may change in the middle of a run.
func (o *overrides) addLimits(flags *pflag.FlagSet) {
	o.flags = flags
	flags.StringVar(&o.given.Model, "model", "", "the model, as `ollama:NAME` (default: the thread's, or "+defaultModel+")")
	flags.IntVar(&o.given.RecursionLimit, "recursion-limit", 0, "stop after `N` steps; a turn with tools takes two (default: the thread's, or 9999)")
}

func (o *overrides) addAll(flags *pflag.FlagSet) {
	o.addLimits(flags)
	flags.StringVar(&o.given.Dir, "dir", "", "let the agent read and change the files in `DIR` (default: files live in the thread)")
	flags.StringSliceVar(&o.given.Approve, "approve", nil, "pause before each call of `TOOL,...`; write_file, edit_file and delete change files")
}

// apply returns s with the flags that were given.
func (o *overrides) apply(s settings) (_ settings, err error) {
	if o.flags.Changed("model") {
		s.Model = o.given.Model
	}
	if o.flags.Changed("recursion-limit") {
		if s.RecursionLimit = o.given.RecursionLimit; s.RecursionLimit < 1 {
			return s, usagef("--recursion-limit must be at least 1")
		}
	}
	if o.flags.Changed("approve") {
		s.Approve = []string{}
		for _, tool := range o.given.Approve {
			if tool = strings.TrimSpace(tool); !slices.Contains(s.Approve, tool) {
				s.Approve = append(s.Approve, tool)
			}
		}
	}
	if o.flags.Changed("dir") {
		if s.Dir = o.given.Dir; s.Dir != "" {
			s.Dir, err = filepath.Abs(s.Dir)
		}
	}
	return s, err
}
