package eventlog

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

func TestNoLateEventTakesTheNumberOfTheEnd(t *testing.T) {
	w := (&Log{Queue: &queue.Queue{}}).Write(t.Context(), queue.Claim{})
	defer w.Close()
	for _, outcome := range []error{errors.New("the commit failed"), nil} {
		require.Equal(t, outcome, w.Finish(func(batch tables.Batch) error {
			require.ErrorIs(t, w.Append(Event{Kind: ToolStart}), errClosed)
			require.EqualValues(t, 1, batch.Last)
			return outcome
		}, Event{Kind: RunEnd}))
	}
}
