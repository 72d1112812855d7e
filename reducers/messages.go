package reducers

import (
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

// The wire form of the markers.
const (
	roleRemove model.Role = "remove"
	everyID    string     = "__remove_all__"
)

// Messages keeps a conversation. A message with a new id is appended, and one
// with a known id replaces its namesake in place. A message without an id gets a
// fresh one each time a run or a task writes it. New messages appear in the messages
// stream.
func Messages() state.Reducer[[]model.Message, []model.Message] {
	return state.Reducer[[]model.Message, []model.Message](channel.Keyed(messageAction, setMessageID))
}

// RemoveMessage returns a marker that, written to a Messages channel, removes
// the message with the given id. An unknown id fails the step. If the same write
// adds the id again, the message keeps its place.
func RemoveMessage(id string) model.Message { return model.Message{Role: roleRemove, ID: id} }

// RemoveAllMessages returns a marker that, written to a Messages channel,
// removes every message before it.
func RemoveAllMessages() model.Message { return RemoveMessage(everyID) }

func messageAction(m *model.Message) (string, channel.Action) {
	switch {
	case m.Role != roleRemove:
		return m.ID, channel.Upsert
	case m.ID == everyID:
		return m.ID, channel.RemoveAll
	}
	return m.ID, channel.Remove
}

func setMessageID(m *model.Message, id string) { m.ID = id }
