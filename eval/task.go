package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// tier groups tasks of like difficulty.
type tier struct {
	name string
	// calls is the most model calls for one task, summaries and sub-agents included.
	calls int
}

var (
	oneTurn    = tier{"One turn", 4}
	fewTurns   = tier{"A few turns", 6}
	overWindow = tier{"Over the window", 24}
	tiers      = []tier{oneTurn, fewTurns, overWindow}
)

// files maps paths, as an agent writes them, to contents.
type files map[string]string

// task is a job for an agent, and how to judge it.
type task struct {
	name string
	tier tier
	// prompts are the user's messages. Each is sent when the last has been answered.
	prompts []string
	files   files
	// want judges the files that must be new or changed, and gone lists those that must
	// be deleted. The rest must be as they were.
	want map[string]check
	gone []string
}

// check reports whether a file's text is right.
type check func(text string) bool

func allTasks(window int) []task {
	return slices.Concat(oneTurnTasks(), fewTurnTasks(), overWindowTasks(window))
}

// judge says what is wrong with the files in dir. It ignores files that the task does
// not name, since a harness keeps its own there.
func (t task) judge(dir string) error {
	left := os.DirFS(dir)
	for _, path := range slices.Sorted(maps.Keys(t.want)) {
		if text, err := fs.ReadFile(left, path[1:]); err != nil {
			return fmt.Errorf("%s is missing", path)
		} else if !t.want[path](string(text)) {
			return fmt.Errorf("%s holds %.80q", path, text)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.files)) {
		text, err := fs.ReadFile(left, path[1:])
		switch {
		case slices.Contains(t.gone, path):
			if !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s is still there", path)
			}
		case t.want[path] == nil && (err != nil || string(text) != t.files[path]):
			return fmt.Errorf("%s was to be left alone", path)
		}
	}
	return nil
}

func (f files) writeTo(dir string) error {
	for path, text := range f {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// is wants a text, give or take white space at its ends.
func is(want string) check {
	return func(text string) bool { return strings.TrimSpace(text) == strings.TrimSpace(want) }
}

// isJSON wants a JSON value, however it is laid out.
func isJSON(want any) check {
	return func(text string) bool {
		var got any
		return json.Unmarshal([]byte(text), &got) == nil && reflect.DeepEqual(got, want)
	}
}
