package stream

import (
	"context"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/observe"
)

// emitter is a running task as this package sees it.
type emitter interface {
	Listening(mode Mode) bool
	EmitCustom(data any)
	EmitPiece(id string, piece any)
}

type muteKey struct{}

// Emit sends data, at once, to whoever streams the run in Custom mode. It waits
// for a slow consumer, and does nothing if there is none.
func Emit(ctx context.Context, data any) {
	observe.Note(ctx, data)
	if task, ok := ctx.Value(channel.TaskKey{}).(emitter); ok {
		task.EmitCustom(data)
	}
}

// Pieces returns a function that sends the pieces of the message with the given
// id to the Messages stream. The whole message is then not sent again when it is
// written. Pieces returns nil if nobody listens or ctx is muted. model.Chat
// calls it for you.
func Pieces(ctx context.Context, id string) func(piece any) {
	task, ok := ctx.Value(channel.TaskKey{}).(emitter)
	if !ok || !task.Listening(Messages) || Muted(ctx) {
		return nil
	}
	return func(piece any) { task.EmitPiece(id, piece) }
}

// Mute returns a context in which a model's tokens are not streamed.
func Mute(ctx context.Context) context.Context { return context.WithValue(ctx, muteKey{}, true) }

// Muted reports whether ctx comes from Mute. An event of your own should then not
// quote the model either.
func Muted(ctx context.Context) bool { return ctx.Value(muteKey{}) != nil }
