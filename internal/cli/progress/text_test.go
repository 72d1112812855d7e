package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// follow shows events, and sleeps for each duration among them.
func follow(t *testing.T, script ...any) string {
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) {
		require.NoError(t, NewText(&out).Follow(func(yield func(stream.Event, error) bool) {
			for _, step := range script {
				if pause, ok := step.(time.Duration); ok {
					time.Sleep(pause)
				} else if !yield(step.(stream.Event), nil) {
					return
				}
			}
		}))
	})
	return out.String()
}

func from(job string, data any) stream.Event {
	return stream.Event{Graph: "reader", Cause: job, Namespace: stream.Namespace{"tools:" + job}, Data: data}
}

func token(job, text string) stream.Event { return from(job, model.Chunk{ID: job, Text: text}) }

func end(job string, stop model.StopReason) stream.Event {
	reply := model.Message{ID: job, Role: model.RoleAssistant, Content: model.Text("streamed"), Stop: stop}
	return from(job, stream.Update{Writes: state.Writes{react.Messages.Write([]model.Message{reply})}})
}

func TestParallelRepliesDoNotMix(t *testing.T) {
	assert.Equal(t, ` 0:00    reader #1
 0:00      one two
 0:00    reader #2
 0:00      uno dos
           \x1b[2J
 0:00      ! the reply was cut short: it reached the length limit
`, follow(t, token("a", "one"), token("b", "uno"), token("a", " two"), token("b", " dos\n\x1b"),
		end("a", ""), token("b", "[2J"), end("b", model.StopLength)))
}

func TestSilenceShowsTimeAndFreesTheFloor(t *testing.T) {
	assert.Equal(t, ` 0:00    reader #1
 0:00      one
 0:03    reader #2
 0:03      uno
 0:10  still working…
`, follow(t, token("a", "one"), token("b", "uno"), end("b", ""), 11*time.Second))
}

func TestTheAnswerDoesNotRunOnFromTheThinking(t *testing.T) {
	assert.Equal(t, ` 0:00    reader #1
 0:00      Hm.
 0:00      It is 4.
`, follow(t, from("a", model.Chunk{ID: "a", Thinking: "Hm."}), token("a", "It is"), token("a", " 4."), end("a", "")))
}
