package graph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/state"
)

// Untyped is a compiled graph without its Go types, for a program that drives any
// graph through JSON. It has all of App's methods. Results and snapshots hold their
// state in Values only.
type Untyped struct {
	*App[struct{}]
	// Unmarshal decodes one update, or a Send's argument. The default is
	// encoding/json's, refusing unknown fields.
	Unmarshal func(data []byte, into any) error
}

// UntypedOf returns app without its types.
func UntypedOf(app Runnable) (Untyped, error) {
	p := programOf(app)
	if p == nil {
		return Untyped{}, errors.New("the graph is nil: pass the result of Compile")
	}
	return Untyped{App: &App[struct{}]{p}}, nil
}

// Config returns the settings that the graph was compiled with.
func (u Untyped) Config() Config { return u.program.config }

// SavingTo returns the same graph with another checkpointer.
func (u Untyped) SavingTo(saver checkpoint.Saver) (Untyped, error) {
	p := *u.program
	if p.unstorable != nil {
		return u, fmt.Errorf("the graph cannot be saved:\n%w", p.unstorable)
	}
	p.config.Checkpointer = saver
	u.App = &App[struct{}]{&p}
	return u, nil
}

// GraphAt returns the graph that saved a checkpoint, which for a subgraph's is not u.
// It takes the writes for an update there.
func (u Untyped) GraphAt(ctx context.Context, thread string, ref state.Ref) (Untyped, error) {
	in, c, err := u.inspect("GraphAt", methodState, thread, []Option{At(ref)})
	if err != nil {
		return u, err
	}
	position, err := locate(ctx, in.reader, c)
	if err != nil || position == nil {
		return u, err
	}
	r, err := u.program.runAt(nil, position)
	if err == nil {
		u.App = &App[struct{}]{r.program}
	}
	return u, err
}

// Writes returns the Command that makes the writes in data, which has the form that
// state.Writes has in JSON: null, an object from channel to update, or a list of
// such objects. An update {"__overwrite__": value} bypasses the reducer. A channel
// that is hidden from input is refused.
func (u Untyped) Writes(data json.RawMessage) (Command, error) {
	objects := make([]map[string]json.RawMessage, 1)
	var into any = &objects[0]
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return Command{}, nil
	} else if data[0] == '[' {
		into = &objects
	}
	if json.Unmarshal(data, into) != nil {
		return Command{}, mistake("the writes are not a JSON object: give one whose keys are among %q", u.inputs())
	}
	var cmd Command
	for _, object := range objects {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			write, err := u.write(name, object[name])
			if err != nil {
				return Command{}, err
			}
			cmd.writes = append(cmd.writes, write)
		}
	}
	return cmd, nil
}

func (u Untyped) write(name string, data json.RawMessage) (state.Write, error) {
	i, ok := u.program.indexByName[name]
	if !ok || u.program.defs[i].NoInput {
		return state.Write{}, mistake("the graph takes no input named %.100q: use one of %q", name, u.inputs())
	}
	def, overwrite := u.program.defs[i], false
	var wrapper map[string]json.RawMessage
	if data[0] == '{' && json.Unmarshal(data, &wrapper) == nil && len(wrapper) == 1 && wrapper["__overwrite__"] != nil {
		data, overwrite = wrapper["__overwrite__"], true
	}
	payload := def.NewPayload(overwrite)
	if err := u.unmarshal(data, payload); err != nil {
		return state.Write{}, mistake("the value for channel %q does not fit: %w", name, err)
	}
	return state.Write(channel.NewWrite(def, payload, overwrite)), nil
}

func (u Untyped) inputs() (names []string) {
	for _, def := range u.program.defs {
		if !def.NoInput {
			names = append(names, def.Name)
		}
	}
	return names
}

// Send returns the Command that starts one task of a worker, with input as its argument.
func (u Untyped) Send(worker string, input json.RawMessage) (Command, error) {
	n := u.program.nodes[worker]
	if n == nil || n.sendType == nil {
		return Command{}, mistake("cannot send to %.100q, which is not a worker: name one, or go to a node without an input", worker)
	}
	argument := reflect.New(n.sendType).Interface()
	if err := u.unmarshal(input, argument); err != nil {
		return Command{}, mistake("the input for worker %q does not fit: %w", worker, err)
	}
	return Command{sent: &[]send{{node: worker, input: argument}}}, nil
}

func (u Untyped) unmarshal(data []byte, into any) (err error) {
	defer catch(&err)
	if u.Unmarshal != nil {
		return u.Unmarshal(data, into)
	}
	return jsonio.DecodeStrict(data, into)
}
