package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
)

//go:embed testdata/scenarios/*.yaml
var scenarioFiles embed.FS

// draft is a scenario as it is written, for any number of backends.
//
// In any text, $lines(N) stands for N numbered lines, and $repeat(N) for N letters. A
// file's content may be "base64:" and its bytes.
type draft struct {
	scenario
	Backends []string          `json:"backends"`
	Files    map[string]string `json:"files"`
	// Script has for each turn a text, a list of {tool: arguments}, or null to overflow.
	Script map[string][]json.RawMessage `json:"script"`
}

// written returns the hand-written scenarios.
func written() (all []scenario, _ error) {
	names, err := fs.Glob(scenarioFiles, "testdata/scenarios/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		drafts, err := readDrafts(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, d := range drafts {
			scenarios, err := d.scenarios()
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", name, d.Name, err)
			}
			all = append(all, scenarios...)
		}
	}
	return all, nil
}

func readDrafts(name string) (drafts []draft, _ error) {
	text, err := scenarioFiles.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	err = jsonio.DecodeStrict(macro.ReplaceAllFunc(encode(tree), expand), &drafts)
	return drafts, err
}

var macro = regexp.MustCompile(`\$(lines|repeat)\((\d+)\)`)

// expand returns what a macro stands for, as it is written inside a JSON string.
func expand(use []byte) (text []byte) {
	parts := macro.FindSubmatch(use)
	n, _ := strconv.Atoi(string(parts[2]))
	if string(parts[1]) == "repeat" {
		return bytes.Repeat([]byte("x"), n)
	}
	for i := range n {
		text = fmt.Appendf(text, `this is line %d of a long text, filled out to some length\n`, i+1)
	}
	return text
}

func (d draft) scenarios() (all []scenario, err error) {
	s := d.scenario
	s.Window, s.Agent.Model = cmp.Or(s.Window, 200_000), cmp.Or(s.Agent.Model, "scripted:plain")
	if s.Steps == nil {
		s.Steps = []step{{Say: "Begin."}}
	}
	s.Replies = map[string][]reply{}
	for conversation, turns := range d.Script {
		for n, turn := range turns {
			r, err := readReply(turn, fmt.Sprintf("%s_%d", strings.ToLower(conversation), n+1))
			if err != nil {
				return nil, err
			}
			s.Replies[conversation] = append(s.Replies[conversation], r)
		}
	}
	if d.Backends == nil {
		d.Backends = []string{"state"}
	}
	for _, s.Backend = range d.Backends {
		if s.Mounts = nil; backends[s.Backend] == nil {
			return nil, fmt.Errorf("no backend is named %q", s.Backend)
		}
		for _, prefix := range slices.Sorted(maps.Keys(backends[s.Backend])) {
			s.Mounts = append(s.Mounts, mount{prefix, backends[s.Backend][prefix], map[string][]byte{}})
		}
		for path, content := range d.Files {
			data, m := []byte(content), s.mountOf(path)
			if encoded, ok := strings.CutPrefix(content, "base64:"); ok {
				if data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
					return nil, err
				}
			}
			m.Files["/"+strings.TrimPrefix(path, m.Prefix)] = data
		}
		all = append(all, s)
	}
	return all, nil
}

func readReply(turn json.RawMessage, id string) (r reply, _ error) {
	if r.Overflow = string(turn) == "null"; json.Unmarshal(turn, &r.Text) == nil {
		return r, nil
	}
	var calls []map[string]json.RawMessage
	if err := json.Unmarshal(turn, &calls); err != nil {
		return r, fmt.Errorf("turn %s: %w", id, err)
	}
	for i, call := range calls {
		if len(call) != 1 {
			return r, fmt.Errorf("turn %s: each call names one tool", id)
		}
		for name, args := range call {
			r.Calls = append(r.Calls, model.ToolCall{ID: fmt.Sprintf("%s_%d", id, i+1), Name: name, Args: args})
		}
	}
	return r, nil
}
