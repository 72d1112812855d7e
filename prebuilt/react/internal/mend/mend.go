// Package mend makes the repairs that package repair describes. It keeps no state:
// all that it needs is in the conversation, so a resume changes nothing.
package mend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
)

const (
	defaultRetries    = 2
	defaultMaxRepeats = 5
)

// Mender repairs the replies of one agent. It is safe for concurrent use.
type Mender struct {
	config repair.Config
	tools  map[string]knownTool
}

type knownTool struct {
	parameters []byte
	schema     func() (*schema.Schema, error)
}

// New returns a Mender for an agent with the given tools.
func New(config repair.Config, tools []model.ToolSpec) (*Mender, error) {
	if config.MaxRepeats == 1 {
		return nil, errors.New("- Config.Repairs.MaxRepeats is 1, which leaves no turn for a warning: use 2 or more")
	}
	config.MaxRetries, config.MaxRepeats = cmp.Or(config.MaxRetries, defaultRetries), cmp.Or(config.MaxRepeats, defaultMaxRepeats)
	m := &Mender{config: config, tools: make(map[string]knownTool, len(tools))}
	for _, spec := range tools {
		m.tools[spec.Name] = knownTool{spec.Parameters, sync.OnceValues(func() (*schema.Schema, error) { return schema.Parse(spec.Parameters) })}
	}
	return m, nil
}

// schemaOf compiles only the schemas that a wrapper has added or changed.
func (m *Mender) schemaOf(spec *model.ToolSpec) (*schema.Schema, error) {
	if known, ok := m.tools[spec.Name]; ok && bytes.Equal(known.parameters, spec.Parameters) {
		return known.schema()
	}
	return schema.Parse(spec.Parameters)
}

// emit sends an event. If the reply is muted, as it is until it has been redacted, the
// event goes without the model's words.
func emit(ctx context.Context, event any) {
	if stream.Muted(ctx) {
		switch e := event.(type) {
		case repair.Recovered:
			for i := range e.Calls {
				e.Calls[i].Args = nil
			}
			e.Text = ""
			event = e
		case repair.Adjusted:
			e.Call, e.Changes = model.ToolCall{ID: e.Call.ID, Name: e.Call.Name}, []string{"adjusted"}
			event = e
		case repair.Retried:
			e.Cause = "the reply was of no use"
			event = e
		}
	}
	stream.Emit(ctx, event)
}
