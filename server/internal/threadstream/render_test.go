package threadstream_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/threadstream"
)

// logged returns an entry of the log about the node "model".
func logged(t *testing.T, kind eventlog.Kind, data any) eventlog.Event {
	encoded, err := json.Marshal(data)
	require.NoError(t, err)
	return eventlog.Event{Seq: eventlog.Before(1) + 1, Kind: kind, Node: "model", Data: encoded}
}

// render returns the id and the kind of each event on the messages channel.
func render(t *testing.T, events ...eventlog.Event) (sent []string) {
	r := threadstream.Renderer{Filter: threadstream.Filter{Channels: []string{"messages"}}, Send: func(_, _ string, encoded []byte) error {
		var e event
		err := json.Unmarshal(encoded, &e.Data)
		sent = append(sent, fmt.Sprint(data(e, "id"), " ", data(e, "event")))
		return err
	}}
	for _, e := range append([]eventlog.Event{logged(t, eventlog.RunStart, nil)}, events...) {
		require.NoError(t, r.Render(e))
	}
	return sent
}

func TestEveryReplyThatStartsEnds(t *testing.T) {
	restart := logged(t, eventlog.RunStart, eventlog.Start{Again: true})
	restart.Seq = eventlog.Before(2) + 1
	for name, test := range map[string]struct {
		next eventlog.Event
		want []string
	}{
		"not kept":  {logged(t, eventlog.TaskEnd, eventlog.Task{}), []string{"a content-block-finish", "a message-finish"}},
		"failed":    {logged(t, eventlog.TaskEnd, eventlog.Task{Error: "broken"}), []string{"a error"}},
		"cancelled": {logged(t, eventlog.RunEnd, queue.Outcome{Status: queue.Interrupted}), []string{"a error"}},
		"cut off":   {restart, []string{"a error"}},
	} {
		sent := render(t, logged(t, eventlog.TaskStart, eventlog.Task{}), logged(t, eventlog.Chunk, model.Chunk{ID: "a", Text: "Hel"}), test.next)
		assert.Equal(t, test.want, sent[3:], name)
	}
}

func TestOneTasksEndLeavesItsSiblingsReplyOpen(t *testing.T) {
	begin, chunk := logged(t, eventlog.TaskStart, eventlog.Task{}), logged(t, eventlog.Chunk, model.Chunk{ID: "a", Text: "la"})
	assert.Equal(t,
		[]string{"a message-start", "a content-block-start", "a content-block-delta", "a content-block-delta"},
		render(t, begin, begin, chunk, logged(t, eventlog.TaskEnd, eventlog.Task{}), chunk))
}

func TestAWholeMessageIsSentAsBlocksToo(t *testing.T) {
	m := model.Assistant("Look", model.ToolCall{ID: "c", Name: "ls", MalformedArgs: "{"})
	m.ID, m.Content = "a", append(m.Content, model.Block{Type: model.BlockImage, MIMEType: "image/png", Data: []byte{1}})
	want := []string{"a message-start"}
	for range 3 {
		want = append(want, "a content-block-start", "a content-block-delta", "a content-block-finish")
	}
	assert.Equal(t, append(want, "a message-finish"), render(t, logged(t, eventlog.Message, m)))
}

func TestADamagedEventIsAnError(t *testing.T) {
	r := threadstream.Renderer{Filter: threadstream.Filter{Channels: all}, Send: func(string, string, []byte) error { return nil }}
	assert.Error(t, r.Render(logged(t, eventlog.Checkpoint, "not an object")))
}
