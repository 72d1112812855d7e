package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Reply gathers a streamed answer. An adapter sets its fields as it learns them.
type Reply struct {
	Calls  []*Call
	Usage  *model.Usage
	Timing *model.Timing
	Stop   model.StopReason
	// Refusal, unless empty, is why the model declined.
	Refusal string
	// Done says that the server marked the reply's end.
	Done bool

	ctx     context.Context
	emit    func(model.Chunk)
	issuer  string
	content model.Content
	// open is the text of the last block, while that can still grow.
	open    strings.Builder
	growing bool
}

// Call is a tool call whose arguments may still be arriving.
type Call struct {
	ID, Name string
	Args     []byte
}

// Text adds a piece of the answer.
func (r *Reply) Text(piece string) { r.add(model.BlockText, piece, model.Chunk{Text: piece}) }

// Thinking adds a piece of the model's reasoning.
func (r *Reply) Thinking(piece string) {
	r.add(model.BlockThinking, piece, model.Chunk{Thinking: piece})
}

func (r *Reply) add(kind model.BlockType, piece string, chunk model.Chunk) {
	// An SDK reads ahead, and would deliver what it holds after a cancel.
	if piece == "" || r.ctx.Err() != nil {
		return
	}
	last := r.last(kind)
	r.open.WriteString(piece)
	last.Text = r.open.String()
	if r.emit != nil {
		r.emit(chunk)
	}
}

// last returns the growing block, after starting one if it is of another kind.
func (r *Reply) last(kind model.BlockType) *model.Block {
	if !r.growing || r.content[len(r.content)-1].Type != kind {
		r.content, r.growing = append(r.content, model.Block{Type: kind}), true
		r.open.Reset()
	}
	return &r.content[len(r.content)-1]
}

// EndBlock makes the next piece start a block of its own.
func (r *Reply) EndBlock() { r.growing = false }

// Sign ends the growing thinking block, or adds an empty one, with data that only
// this model on this server will be sent again.
func (r *Reply) Sign(data []byte) {
	last := r.last(model.BlockThinking)
	last.Data, last.MIMEType = data, r.issuer
	r.EndBlock()
}

// SignFirst is Sign for a server whose data covers all the reply's thinking, and
// may come after its text.
func (r *Reply) SignFirst(data []byte) {
	if len(r.content) == 0 || r.content[0].Type != model.BlockThinking {
		r.content = append(model.Content{{Type: model.BlockThinking}}, r.content...)
	}
	r.content[0].Data, r.content[0].MIMEType = data, r.issuer
}

// toolCalls returns the whole calls.
func (r *Reply) toolCalls() (calls []model.ToolCall) {
	for i, pending := range r.Calls {
		call := model.ToolCall{ID: pending.ID, Name: pending.Name}
		switch args := bytes.TrimSpace(pending.Args); {
		case len(args) == 0 && r.Stop == model.StopLength && i == len(r.Calls)-1:
			continue // It was cut off before its arguments, and must not run without them.
		case len(args) == 0 || string(args) == "null":
			call.Args = json.RawMessage("{}")
		case isObject(args):
			call.Args = args
		default:
			call.MalformedArgs = string(args)
		}
		calls = append(calls, call)
	}
	return calls
}

func isObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && json.Valid(data)
}
