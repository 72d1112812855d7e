package reducers

import (
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/ids"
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
// fresh one when it is written. New messages appear in the messages stream.
func Messages() state.Reducer[[]model.Message, []model.Message] {
	return state.Reducer[[]model.Message, []model.Message](channel.Keyed(messageAction, withIDs))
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

func withIDs(messages []model.Message) []model.Message {
	lacksID := func(m model.Message) bool { return m.ID == "" && m.Role != roleRemove }
	if !slices.ContainsFunc(messages, lacksID) {
		return messages
	}
	messages = slices.Clone(messages)
	for i := range messages {
		if lacksID(messages[i]) {
			messages[i].ID = ids.Random("msg_")
		}
	}
	return messages
}
