// Package filetools gives a model seven tools over a [backend.Backend]: ls,
// read_file, write_file, edit_file, delete, glob and grep. A backend that can
// run commands adds execute.
//
// Every result fits a cap and says what it leaves out. Every error says what to
// try next, in words that a small model can act on.
package filetools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	defaultMaxOutput = 80_000
	leastMaxOutput   = 500
)

// Config tunes the tools. Its zero value gives all of them.
type Config struct {
	// Tools names the tools to make, and must include "read_file". Empty means
	// all, less "delete" and "execute" where the backend cannot do them.
	Tools []string

	// MaxOutput caps a result of ls, read_file, glob or grep, in characters,
	// notes included. Zero means 80,000; the least is 500.
	MaxOutput int
}

// Tools returns the file tools for b, always in the same order.
func Tools(b backend.Backend, config Config) ([]*tool.Tool, error) {
	if b == nil {
		return nil, errors.New("filetools: the backend is nil")
	}
	f := &files{backend: b, maxOutput: cmp.Or(config.MaxOutput, defaultMaxOutput)}
	if f.maxOutput < leastMaxOutput {
		return nil, fmt.Errorf("filetools: Config.MaxOutput is %d; it must be 0 or at least %d", config.MaxOutput, leastMaxOutput)
	}

	tools := []*tool.Tool{f.lsTool(), f.readTool(), f.writeTool(), f.editTool()}
	if backend.CanDelete(b) {
		tools = append(tools, f.deleteTool(b.(backend.Deleter)))
	}
	tools = append(tools, f.globTool(), f.grepTool())
	if backend.CanExecute(b) {
		tools = append(tools, executeTool(b.(backend.Executor)))
	}
	if len(config.Tools) == 0 {
		return tools, nil
	}
	return only(tools, config.Tools)
}

func only(tools []*tool.Tool, names []string) ([]*tool.Tool, error) {
	known := make([]string, len(tools))
	for i, t := range tools {
		known[i] = t.Name()
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("filetools: Config.Tools names %q, but this backend's tools are %s", name, strings.Join(known, ", "))
		}
	}
	if !slices.Contains(names, "read_file") {
		return nil, errors.New(`filetools: Config.Tools must include "read_file"`)
	}
	return slices.DeleteFunc(tools, func(t *tool.Tool) bool { return !slices.Contains(names, t.Name()) }), nil
}

// files is what the tools share.
type files struct {
	backend   backend.Backend
	maxOutput int
}

// changes returns the mark of a tool that changes files. A change to the thread's own
// files is saved together with its result, so only others need the mark given.
func (f *files) changes(elsewhere tool.Option) tool.Option {
	if statefiles.Only(f.backend) {
		return tool.InState()
	}
	return elsewhere
}

// touched names the path of a call, so that two spellings of it are ordered. A
// call with an invalid path touches nothing.
func touched(path string) string {
	clean, _ := backend.Clean(path)
	return clean
}

// setDefault gives an argument a default, written as JSON.
func setDefault(s *jsonschema.Schema, argument string, value any) {
	s.Properties[argument].Default = fmt.Appendf(nil, "%#v", value)
}
