package progress

import (
	"io"
	"iter"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/stream"
)

// JSON writes one event to a line.
type JSON struct {
	out io.Writer
	err error
}

// NewJSON returns a JSON that writes to out.
func NewJSON(out io.Writer) *JSON { return &JSON{out: out} }

type jsonLine struct {
	Mode      stream.Mode      `json:"mode"`
	Namespace stream.Namespace `json:"ns"`
	Agent     string           `json:"agent"`
	// ToolCallID is the call that started a sub-agent.
	ToolCallID string `json:"tool_call_id,omitempty"`
	Node       string `json:"node,omitempty"`
	Cached     bool   `json:"cached,omitempty"`
	Data       any    `json:"data"`
}

// Write writes an event, unless an earlier write has failed.
func (j *JSON) Write(e stream.Event) {
	if j.err == nil {
		update, _ := e.Data.(stream.Update)
		j.err = safe.WriteJSON(j.out, jsonLine{e.Mode, e.Namespace, e.Graph, e.Cause, e.Node, update.Cached, e.Data})
	}
}

// Err returns the error of the first write that failed.
func (j *JSON) Err() error { return j.err }

// Follow writes a stream until it ends, and returns its error. If the output fails,
// it stops the run.
func (j *JSON) Follow(events iter.Seq2[stream.Event, error]) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		if j.Write(event); j.err != nil {
			return j.err
		}
	}
	return nil
}
