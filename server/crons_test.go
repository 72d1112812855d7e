package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/tables"
)

func TestCronsAreScheduledPatchedAndFound(t *testing.T) {
	t.Parallel()
	f := serve(t, server.Config{})
	thread := f.Thread()
	made := f.OK("POST "+thread+"/runs/crons", do("a", "schedule", "30 9 1 JAN *", "timezone", "Asia/Tokyo", "metadata", object{"m": 1}))
	cron := "/runs/crons/" + at(made, "cron_id").(string)
	require.Regexp(t, "-01-01T00:30:00Z$", at(made, "next_run_date"))
	f.OK("POST /runs/crons", do("b", "schedule", "@yearly", "enabled", false))
	for body, want := range map[string]string{
		``: "b, a", `{"enabled": true}`: "a", `{"thread_id": "` + idOf(thread) + `"}`: "a", `{"metadata": {"m": 1}}`: "a", `{"assistant_id": "none"}`: "",
	} {
		require.Equal(t, want, joined(f.OK("POST /runs/crons/search", body), "payload", "input", "order"), body)
	}

	patched := f.OK("PATCH "+cron, object{"input": object{"order": "c"}})
	require.Equal(t, []any{"c", at(made, "next_run_date")}, []any{at(patched, "payload", "input", "order"), at(patched, "next_run_date")})
	require.Nil(t, at(f.OK("PATCH "+cron, object{"end_time": "2001-01-01T00:00:00Z"}), "next_run_date"))
	require.Equal(t, at(made, "next_run_date"), at(f.OK("PATCH "+cron, object{"end_time": nil}), "next_run_date"))
	for reason, patch := range map[string]object{
		"five fields": {"schedule": "soon"}, "five years": {"schedule": "0 0 30 2 *"}, "names a zone": {"schedule": "TZ=UTC"}, "no timezone": {"timezone": "Mars"},
		"with a zone": {"end_time": "2030-01-01T00:00:00"}, "cannot be saved": {"end_time": "2030-01-01T00:00:00+24:00"},
		"novel": {"input": object{"novel": 1}}, "idempotency_key": {"idempotency_key": "k"},
	} {
		f.Refused(422, reason, "PATCH "+cron, patch)
	}
	f.OK("DELETE "+cron, nil)
	f.Refused(404, "no cron", "DELETE "+cron, nil)
	require.EqualValues(t, 1, f.OK("POST /runs/crons/count", nil))
}

func TestACronRunsOnceForTheTimesThatItMissed(t *testing.T) {
	t.Parallel()
	config := onFile(t, "")
	config.Authenticate = byHeader
	ann := serve(t, config).as("ann")
	serve(t, config) // a second server, which fires too
	thread := ann.Thread()
	ids := []string{
		at(ann.OK("POST "+thread+"/runs/crons", do("a", "schedule", "@every 1000h")), "cron_id").(string),
		at(ann.OK("POST /runs/crons", do("who", "schedule", "@every 1000h", "on_run_completed", "keep")), "cron_id").(string),
	}
	missed := time.Now().AddDate(-1, 0, 0)
	// The second round is what a crash before the cron's next time was saved would leave.
	for range 2 {
		for _, id := range ids {
			require.NoError(t, tables.Of(config.Tables).Change(t.Context(), "", func(tx tables.Tx) error {
				row, err := tx.Get("cron", id)
				if row.Due = missed; err != nil {
					return err
				}
				return tx.Put(row)
			}))
		}
		until(t, func() bool {
			due, err := tables.Of(config.Tables).Count(t.Context(), tables.Query{Kind: "cron", DueBy: time.Now()})
			require.NoError(t, err)
			return due == 0 && ann.OK("POST /threads/count", object{"status": "busy"}) == 0.0
		})
	}
	require.Equal(t, ids[0], joined(ann.OK("GET "+thread+"/runs", nil), "metadata", "cron_id"))
	require.Equal(t, "open a, close a", ann.entries(thread))
	require.Equal(t, "ann", joined(ann.OK("POST /threads/search", object{"metadata": object{"cron_id": ids[1]}}), "values", "caller", "Owner"))
}
