package released

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
)

// historyLine is a thread, or one of its checkpoints.
type historyLine struct {
	Thread string `json:"thread"`

	Status   checkpoint.Status `json:"status,omitempty"`
	Times    []time.Time       `json:"times,omitempty"`
	Metadata map[string]any    `json:"metadata,omitempty"`

	Checkpoint *threads.View `json:"checkpoint,omitempty"`
	// Values stands in for the checkpoint's. As one text, it can gain no field unnoticed.
	Values []string `json:"values,omitempty"`
}

// history reads every checkpoint of some threads, without their graphs.
func history(t *testing.T, saver checkpoint.Saver, ids []string) (lines []historyLine) {
	for _, id := range ids {
		thread, err := saver.Thread(t.Context(), id)
		require.NoError(t, err)
		lines = append(lines, historyLine{Thread: id, Status: thread.Status, Times: []time.Time{thread.Created.UTC(), thread.Updated.UTC()}, Metadata: thread.Metadata})
		namespaces, err := saver.Namespaces(t.Context(), id)
		require.NoError(t, err)
		for _, namespace := range slices.DeleteFunc(namespaces, journal.IsDiary) {
			for view, err := range threads.History(t.Context(), saver, state.Ref{Thread: id, Namespace: namespace}) {
				require.NoError(t, err)
				values := brief(t, view.Values)
				view.Values, view.Created = nil, view.Created.UTC()
				lines = append(lines, historyLine{Thread: id, Checkpoint: &view, Values: values})
			}
		}
	}
	return lines
}

// brief gives a long value as its hash.
func brief(t *testing.T, values map[string]json.RawMessage) (lines []string) {
	for name, value := range values {
		text := encode(t, decode(t, value))
		if len(text) > 200 {
			text = fmt.Appendf(nil, "sha256:%x", sha256.Sum256(text))
		}
		lines = append(lines, fmt.Sprintf("%s=%s", name, text))
	}
	slices.Sort(lines)
	return lines
}

func checkHistory(t *testing.T, f format, saver checkpoint.Saver) {
	want := slices.Collect(strings.Lines(string(f.read(t, historyFile))))
	var ids []string
	for _, text := range want {
		var line struct{ Thread string }
		require.NoError(t, json.Unmarshal([]byte(text), &line))
		ids = append(ids, line.Thread)
	}
	got := history(t, saver, slices.Compact(ids))
	require.Len(t, got, len(want))
	for i := range want {
		assertHolds(t, want[i], got[i])
	}

	// PostgreSQL searches by stored hashes of the metadata.
	found, err := saver.Threads(t.Context(), checkpoint.Query{Metadata: labels})
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Equal(t, "values", found[0].ID)
}
