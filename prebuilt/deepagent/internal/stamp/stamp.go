// Package stamp records in a thread which definition it runs under.
package stamp

import (
	"context"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/outline"
	"github.com/deepstep-go/deepstep/state"
)

// Digest and Change are documented in package deepagent.
var (
	Digest = state.Value[string]("definition_digest", state.Private)
	Change = state.Value[*definition.Change]("definition_change", state.NoInput)

	outlines = state.Value[contour]("definition_outline", state.Private)
)

// Channels lists those that stamps need.
var Channels = []state.Channel{Digest, Change, outlines}

type contour struct {
	Sealed bool            `json:"sealed"`
	Fields outline.Outline `json:"fields"`
}

// Stamp is what a thread keeps of a definition. The zero Stamp is that of an agent
// which cannot be described.
type Stamp struct {
	Digest string
	Sealed bool
	Fields outline.Outline
}

// Read returns the stamp of the running task's thread.
func Read(ctx context.Context) (Stamp, error) {
	digest, err := Digest.Read(ctx)
	if err != nil {
		return Stamp{}, err
	}
	o, err := outlines.Read(ctx)
	return Stamp{digest, o.Sealed, o.Fields}, err
}

// Write makes s the thread's stamp.
func (s Stamp) Write(ctx context.Context) error {
	return graph.Write(ctx, Digest.Write(s.Digest), outlines.Write(contour{s.Sealed, s.Fields}))
}

// Since returns how s differs from an earlier stamp.
func (s Stamp) Since(earlier Stamp) *definition.Change {
	return &definition.Change{Type: "definition_change", From: earlier.Digest, To: s.Digest, Fields: earlier.Fields.Diff(s.Fields)}
}
