package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
)

func (s *Service) runRoutes() []web.Route {
	joining := []string{"cancel_on_disconnect", "stream_mode", "namespace", "checkpoint_id"}
	return []web.Route{
		{Pattern: "POST /threads/{thread_id}/runs", Resource: web.Runs, Action: web.Create, Handle: s.createRun},
		{Pattern: "POST /threads/{thread_id}/runs/wait", Resource: web.Runs, Action: web.Create, Waits: true, Handle: s.waitRun},
		{Pattern: "POST /threads/{thread_id}/runs/stream", Resource: web.Runs, Action: web.Create, Waits: true, Params: []string{"namespace"}, Handle: s.streamRun},
		{Pattern: "POST /runs", Resource: web.Runs, Action: web.Create, Handle: s.createRun},
		{Pattern: "POST /runs/wait", Resource: web.Runs, Action: web.Create, Waits: true, Handle: s.waitRun},
		{Pattern: "POST /runs/stream", Resource: web.Runs, Action: web.Create, Waits: true, Params: []string{"namespace"}, Handle: s.streamRun},
		{Pattern: "POST /runs/batch", Resource: web.Runs, Action: web.Create, Handle: s.createRuns},
		{Pattern: "POST /runs/cancel", Resource: web.Runs, Action: web.Update, Params: []string{"action"}, Handle: s.cancelRuns},
		{Pattern: "GET /threads/{thread_id}/runs", Resource: web.Runs, Action: web.Read, Params: []string{"limit", "offset", "status", "select"}, Handle: s.listRuns},
		{Pattern: "GET /threads/{thread_id}/runs/{run_id}", Resource: web.Runs, Action: web.Read, Handle: s.getRun},
		{Pattern: "DELETE /threads/{thread_id}/runs/{run_id}", Resource: web.Runs, Action: web.Delete, Handle: s.deleteRun},
		{Pattern: "POST /threads/{thread_id}/runs/{run_id}/cancel", Resource: web.Runs, Action: web.Update, Params: []string{"wait", "action"}, Handle: s.cancelRun},
		{Pattern: "GET /threads/{thread_id}/runs/{run_id}/join", Resource: web.Runs, Action: web.Read, Waits: true, Params: joining[:1], Handle: s.joinRun},
		{Pattern: "GET /threads/{thread_id}/runs/{run_id}/stream", Resource: web.Runs, Action: web.Read, Waits: true, Params: joining, Handle: s.joinStream},
		{Pattern: "GET /runs/{run_id}/stream", Resource: web.Runs, Action: web.Read, Waits: true, Params: joining, Handle: s.joinStream},
		{Pattern: "GET /threads/{thread_id}/stream", Resource: web.Runs, Action: web.Read, Waits: true, Params: []string{"stream_mode", "stream_modes"}, Handle: s.streamThread},
	}
}

// ShowRun returns a run as the clients read it. Its input and config are left out,
// since they may hold secrets.
func ShowRun(run queue.Run) map[string]any {
	if run.Metadata == nil {
		run.Metadata = object{}
	}
	return object{
		"run_id": run.ID, "thread_id": run.Parent, "assistant_id": run.Body.Assistant, "status": run.Status,
		"created_at": run.Created, "updated_at": run.Updated, "metadata": run.Metadata, "multitask_strategy": run.Body.Strategy,
		"kwargs": object{"stream_mode": wire.List(run.Body.Modes), "subgraphs": run.Body.Subgraphs}, "error": run.Body.Error,
	}
}

func pathOf(run queue.Run) string {
	return "/threads/" + url.PathEscape(run.Parent) + "/runs/" + run.ID
}

// runOf returns the run in the request's path.
func (s *Service) runOf(r *web.Request) (queue.Run, error) {
	run, err := s.Queue.Run(r.Context(), r.Owner, r.PathValue("thread_id"), r.PathValue("run_id"))
	if err == nil && run.Hidden {
		err = web.NotFound(queue.KindRun, run.ID)
	}
	return run, err
}

// authorizeRun asks for what a run would do besides running. It returns the caller, given
// the owner for whom it may create runs.
func authorizeRun(r *web.Request, owner string, body RunRequest) (Caller, error) {
	if body.IfNotExists == "create" || body.OnCompletion == "keep" {
		if _, err := r.Authorize(web.Threads, web.Create); err != nil {
			return Caller{}, err
		}
	}
	if body.MultitaskStrategy != queue.Interrupt && body.MultitaskStrategy != queue.Rollback {
		return Caller{r.User, owner}, nil
	}
	updater, err := r.Authorize(web.Runs, web.Update)
	if owner = cmp.Or(owner, updater); err == nil && updater != "" && updater != owner {
		err = web.Errorf(http.StatusForbidden, "you may not update the runs that this one would cancel: use the multitask_strategy enqueue")
	}
	return Caller{r.User, owner}, err
}

// start accepts the run that the request describes.
func (s *Service) start(r *web.Request) (run queue.Run, cancelOnDisconnect bool, err error) {
	var body RunRequest
	if err := r.Decode(&body); err != nil {
		return run, false, err
	}
	caller, err := authorizeRun(r, r.Owner, body)
	if err != nil {
		return run, false, err
	}
	if run, err = s.StartRun(r.Context(), caller, r.PathValue("thread_id"), body); err == nil {
		r.Writer.Header().Set("Content-Location", pathOf(run))
	}
	return run, body.OnDisconnect == "cancel", err
}

func (s *Service) createRun(r *web.Request) (any, error) {
	run, _, err := s.start(r)
	return ShowRun(run), err
}

// createRuns checks all the runs before it accepts any.
func (s *Service) createRuns(r *web.Request) (any, error) {
	var bodies []struct {
		RunRequest
		ThreadID string `json:"thread_id"`
		// The JavaScript client sends the assistant under both names.
		AssistantAgain json.RawMessage `json:"assistantId"`
	}
	if err := r.Decode(&bodies); err != nil {
		return nil, err
	}
	err := checkLength("the batch", bodies)
	subs, shown := make([]queue.Submission, len(bodies)), make([]object, len(bodies))
	for i := 0; i < len(bodies) && err == nil; i++ {
		body := bodies[i]
		caller, refusal := authorizeRun(r, r.Owner, body.RunRequest)
		if refusal != nil {
			return nil, refusal
		}
		if subs[i], err = s.PrepareRun(r.Context(), caller, body.ThreadID, body.RunRequest); err == nil && subs[i].Create == nil {
			_, err = s.Thread(r.Context(), caller.Owner, body.ThreadID)
		}
	}
	if err == nil {
		err = s.admit(r.Context(), len(subs))
	}
	for i := 0; i < len(subs) && err == nil; i++ {
		var run queue.Run
		if run, err = s.submit(r.Context(), subs[i]); err != nil && i > 0 {
			err = web.Conflict("the first %d runs were accepted, and the next was not: %v", i, r.Explain(err))
		}
		shown[i] = ShowRun(run)
	}
	return shown, err
}

func (s *Service) listRuns(r *web.Request) (any, error) {
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	q := tables.Query{Kind: queue.KindRun, Parent: thread.ID, Order: tables.ByRank, Descending: true}
	page, err := r.Page()
	if err == nil {
		q.Limit, q.Offset, err = page.Bounds()
	}
	if status := r.Param("status"); status != "" {
		q.Statuses = []string{status}
		err = cmp.Or(err, web.OneOf("status", status, queue.Pending, queue.Running, queue.Success, queue.Failed, queue.Interrupted, "timeout"))
	}
	if err != nil {
		return nil, err
	}
	runs, err := tables.ReadAll[queue.RunBody](s.Queue.Tables.List(r.Context(), q))
	shown := make([]object, len(runs))
	for i := 0; i < len(runs) && err == nil; i++ {
		shown[i], err = web.Select(ShowRun(runs[i]), r.Params("select"))
	}
	return shown, err
}

func (s *Service) getRun(r *web.Request) (any, error) {
	run, err := s.runOf(r)
	return ShowRun(run), err
}

func (s *Service) deleteRun(r *web.Request) (any, error) {
	run, err := s.runOf(r)
	if err != nil {
		return nil, err
	}
	return nil, s.Queue.DeleteRun(r.Context(), run)
}

func cancelAction(r *web.Request) (string, error) {
	action := cmp.Or(r.Param("action"), queue.Interrupt)
	return action, web.OneOf("action", action, queue.Interrupt, queue.Rollback)
}

func (s *Service) cancelRun(r *web.Request) (any, error) {
	action, actionErr := cancelAction(r)
	wait, waitErr := r.Flag("wait")
	run, err := s.runOf(r)
	if err = cmp.Or(actionErr, waitErr, err, r.Decode(&struct{}{})); err != nil {
		return nil, err
	}
	if run, err = s.CancelRun(r.Context(), run, action); err != nil {
		return nil, err
	}
	if action == queue.Rollback && run.Body.Cancel != queue.Rollback {
		return nil, web.Conflict("run %q has ended, and cannot be rolled back: start a run from a checkpoint before it", run.ID)
	}
	if wait {
		_, err = s.Queue.Await(r.Context(), run)
	}
	return nil, err
}

func (s *Service) cancelRuns(r *web.Request) (any, error) {
	var body struct {
		ThreadID string   `json:"thread_id"`
		RunIDs   []string `json:"run_ids"`
		Status   string
	}
	action, err := cancelAction(r)
	if err = cmp.Or(err, r.Decode(&body)); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkLength("run_ids", body.RunIDs), web.OneOf("status", body.Status, queue.Pending, queue.Running, "all")); err != nil {
		return nil, err
	}
	if body.Status == "" && len(body.RunIDs) == 0 {
		return nil, web.Invalid("no runs are named: give run_ids or a status")
	}
	for _, id := range body.RunIDs {
		if _, err := s.Queue.Run(r.Context(), r.Owner, body.ThreadID, id); err != nil {
			return nil, err
		}
	}
	q := tables.Query{Kind: queue.KindRun, Owner: r.Owner, Parent: body.ThreadID, IDs: body.RunIDs, Statuses: []string{queue.Pending, queue.Running}}
	if slices.Contains(q.Statuses, body.Status) {
		q.Statuses = []string{body.Status}
	}
	runs, err := tables.ReadAll[queue.RunBody](s.Queue.Tables.List(r.Context(), q))
	// Those that wait go first, so that none starts in the place of one that is cancelled.
	for _, status := range []string{queue.Pending, queue.Running} {
		if err == nil {
			err = together(runs, func(run queue.Run) (err error) {
				if run.Status == status {
					_, err = s.CancelRun(r.Context(), run, action)
				}
				return err
			})
		}
	}
	return nil, err
}
