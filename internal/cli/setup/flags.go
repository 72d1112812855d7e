package setup

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// UsageError is a mistake in the command line.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Flags are the flags that change settings. Call one of the Add methods, and after
// parsing, Apply.
type Flags struct {
	set   *pflag.FlagSet
	given Settings
}

// AddModel adds the flags that choose the model.
func (f *Flags) AddModel(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.given.Model, "model", "", "the model, as `PROVIDER:NAME`, on "+strings.Join(modelspec.Providers, ", ")+" (default "+defaultModel+")")
	set.StringVar(&f.given.BaseURL, "base-url", "", "reach the model's provider at `URL` (default: its own variable, such as OLLAMA_HOST)")
	set.IntVar(&f.given.Context, "context", 0, "the model's window, in `TOKENS` (default: ask its server)")
	set.StringVar(&f.given.Config, "config", "", "read the agent's prompt, sub-agents, permissions and tools from the YAML `FILE`")
}

// AddResume adds the flags that may change in the middle of a run.
func (f *Flags) AddResume(set *pflag.FlagSet) {
	f.AddModel(set)
	set.IntVar(&f.given.RecursionLimit, "recursion-limit", 0, "stop after `N` steps; a turn with tools takes two (default 9999)")
}

// AddAll adds every flag.
func (f *Flags) AddAll(set *pflag.FlagSet) {
	f.AddResume(set)
	set.StringVar(&f.given.Dir, "dir", "", "let the agent read and change the files in `DIR` (default: files live in the thread)")
	set.StringSliceVar(&f.given.Approve, "approve", nil, "pause before each call of `TOOL,...`; write_file, edit_file, delete and execute change files")
	set.StringArrayVar(&f.given.Skills, "skills", nil, "offer the skills in `DIR`, a path among the agent's files such as /skills (repeatable)")
	set.StringArrayVar(&f.given.Memory, "memory", nil, "put `FILE` in the prompt, a path among the agent's files such as /AGENTS.md (repeatable)")
	set.BoolVar(&f.given.Todos, "todos", false, "let the agent keep a to-do list")
	set.BoolVar(&f.given.Sealed, "sealed", false, "hold the agent to the definition that describe shows, and make its skills read-only")
	set.VarPF(&f.given.Shell, "shell", "", "let the agent run commands in --dir; the `KIND` is confined, unconfined or off").NoOptDefVal = string(Confined)
}

// Apply returns s with the flags that were given. It reads the config file if a flag
// names one.
func (f *Flags) Apply(s Settings) (Settings, error) {
	before := s.Model
	for _, step := range []func(*Settings) error{f.applyModel, f.applyFiles, f.applyConfig} {
		if err := step(&s); err != nil {
			return s, err
		}
	}
	if !f.set.Changed("base-url") && providerOf(s.Model) != providerOf(before) {
		s.BaseURL = "" // or one provider's key would go to another's server
	}
	if f.set.Changed("recursion-limit") {
		if s.RecursionLimit = f.given.RecursionLimit; s.RecursionLimit < 1 {
			return s, Usagef("--recursion-limit must be at least 1")
		}
	}
	if f.set.Changed("sealed") {
		s.Sealed = f.given.Sealed
	}
	if f.set.Changed("approve") {
		s.Approve = []string{}
		for _, tool := range f.given.Approve {
			s.Approve = union(s.Approve, []string{strings.TrimSpace(tool)})
		}
	}
	return s, nil
}

// overrules reports whether a flag was given, and makes it win over any config file.
func (f *Flags) overrules(s *Settings, name string) bool {
	if f.set.Changed(name) {
		s.Flagged = union(s.Flagged, []string{name})
	}
	return f.set.Changed(name)
}

func (f *Flags) applyModel(s *Settings) error {
	if f.overrules(s, "model") {
		s.Model = strings.TrimSpace(f.given.Model)
		if err := checkModel(s.Model); err != nil {
			return Usagef("--model %w", err)
		}
	}
	if f.overrules(s, "context") {
		s.Context = f.given.Context
		if err := checkWindow(s.Context); err != nil {
			return Usagef("--context %w", err)
		}
	}
	if f.overrules(s, "todos") {
		s.Todos = f.given.Todos
	}
	if !f.set.Changed("base-url") {
		return nil
	}
	// Neither error quotes the address.
	if s.BaseURL = strings.TrimSpace(f.given.BaseURL); strings.ContainsAny(s.BaseURL, "@?#") {
		return Usagef("--base-url is saved with the thread, so it cannot hold a password or a query: use the provider's variables, such as GATEWAY_BASE_URL and GATEWAY_API_KEY")
	}
	if u, err := url.Parse(s.BaseURL); s.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return Usagef("--base-url is not valid: write it like http://127.0.0.1:8080/v1")
	}
	return nil
}

func (f *Flags) applyFiles(s *Settings) (err error) {
	if f.set.Changed("dir") {
		if s.Dir, err = absolute(f.given.Dir); err != nil {
			return err
		}
	}
	if f.set.Changed("shell") {
		s.Shell = f.given.Shell
	}
	if s.Shell != NoShell && s.Dir == "" {
		return Usagef("a shell needs a folder to work in: give --dir, or --shell=off")
	}
	if f.set.Changed("skills") {
		if s.Skills, err = agentPaths("--skills", f.given.Skills); err != nil {
			return err
		}
	}
	if f.set.Changed("memory") {
		s.Memory, err = agentPaths("--memory", f.given.Memory)
	}
	return err
}

func (f *Flags) applyConfig(s *Settings) error {
	if !f.set.Changed("config") {
		return nil
	}
	// That is what an unset shell variable gives, and the agent would have no rules.
	if f.given.Config == "" && s.Config == "" {
		return Usagef("--config must name a file")
	}
	path, err := absolute(f.given.Config)
	if err != nil {
		return err
	}
	c, err := readConfig(path)
	if err != nil {
		return err
	}
	s.Config, s.ConfigSum, s.Rules = path, c.sum, c.rules()
	if !slices.Contains(s.Flagged, "model") {
		s.Model = cmp.Or(c.Model, defaultModel)
	}
	if !slices.Contains(s.Flagged, "context") {
		s.Context = c.Context
	}
	if !slices.Contains(s.Flagged, "todos") {
		s.Todos = c.Todos
	}
	return nil
}

// absolute leaves an empty path empty.
func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

// agentPaths cleans the values of a flag. An empty one clears the list.
func agentPaths(flag string, given []string) (paths []string, _ error) {
	for _, path := range missing(given, []string{""}) {
		clean, err := cleanPath(path)
		if err != nil {
			return nil, Usagef("%s: %w", flag, err)
		}
		paths = append(paths, clean)
	}
	return union(paths), nil
}

func cleanPath(path string) (string, error) {
	clean, err := backend.Clean(path)
	if err != nil {
		return "", fmt.Errorf("%q is not a path among the agent's files: start it at /, which is the top of --dir", path)
	}
	return clean, nil
}
