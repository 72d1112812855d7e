package ui

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/stream"
)

func TestNewsLeavesOutWhatIsSavedByNow(t *testing.T) {
	var news News
	add := func(kind eventlog.Kind, data string, namespace ...string) {
		e := eventlog.Event{Kind: kind, Data: []byte(data), Namespace: stream.Namespace(namespace)}
		if len(namespace) > 0 {
			e.Cause = "call"
		}
		require.NoError(t, news.Add(e))
	}
	add(eventlog.RunEnd, `{"status":"error"}`)
	add(eventlog.RunStart, "")
	add(eventlog.Custom, `{"type":"context_budget","prompt":1}`)
	add(eventlog.Chunk, `{"id":"saved","text":"old"}`)
	add(eventlog.Checkpoint, "")
	add(eventlog.Custom, `{"type":"context_budget","prompt":2}`)
	add(eventlog.Custom, `"another event"`)
	add(eventlog.Chunk, `{"id":"a","thinking":"hm"}`, "tools:1")
	add(eventlog.Chunk, `{"id":"a","text":"new"}`, "tools:1")

	sent, err := json.Marshal(news)
	require.NoError(t, err)
	require.JSONEq(t, `{"started": true, "outcome": null, "scopes": {
		"": {"cause": "", "saved": true, "settled": true, "budget": {"type": "context_budget", "prompt": 2}},
		"tools:1": {"cause": "call", "saved": false, "settled": false, "drafts": [{"id": "a", "text": ["new"], "thinking": ["hm"]}]}
	}}`, string(sent))
}
