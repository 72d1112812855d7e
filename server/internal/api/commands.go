package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/threadstream"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// command is one request of the thread-stream protocol.
type command struct {
	*web.Request
	params json.RawMessage
	// thread is zero if the caller has none by that id.
	thread queue.Thread
}

// commandError is a refusal that the protocol has a code for.
type commandError struct {
	code string
	error
}

func refusal(id *int64, code, message string) object {
	return object{"type": "error", "id": id, "error": code, "message": message}
}

func (s *Service) command(r *web.Request) (any, error) {
	var body struct {
		ID     *int64
		Method string
		Params json.RawMessage
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	} else if body.ID == nil {
		return nil, web.Invalid("the command has no id: give a number")
	}
	thread, err := s.threadOf(r)
	if queue.Missing(err) && body.Method == "run.start" {
		err = nil
	}
	var result object
	if err == nil {
		result, err = s.obey(body.Method, command{r, body.Params, thread})
	}
	// The clients show the message of a refusal that comes with status 200. The other
	// statuses stay, since they tell a client whether to try again.
	if coded, ok := errors.AsType[commandError](err); ok {
		return refusal(body.ID, coded.code, coded.Error()), nil
	} else if failure, ok := errors.AsType[*web.Error](Explain(err)); ok && (failure.Status == http.StatusNotFound || failure.Status == http.StatusUnprocessableEntity) {
		return refusal(body.ID, "invalid_argument", failure.Message), nil
	}
	// All that the command causes comes after the runs that had ended before it.
	through := threadstream.Through(s.endedAttempts(r.Context(), thread))
	return object{"type": "success", "id": body.ID, "result": result, "meta": object{"applied_through_seq": through}}, err
}

func (s *Service) obey(method string, c command) (object, error) {
	commands := map[string]func(command) (object, error){
		"run.start": s.startCommand, "input.respond": s.respondCommand,
		"state.get": s.stateCommand, "state.listCheckpoints": s.checkpointsCommand, "state.fork": s.forkCommand,
	}
	if obey, ok := commands[method]; ok {
		return obey(c)
	}
	code := "unknown_command"
	if method == "input.inject" || method == "agent.getTree" || strings.HasPrefix(method, "subscription.") {
		code = "not_supported"
	}
	return nil, commandError{code, web.Invalid("the command %.100q is not supported: use one of %q", method, slices.Sorted(maps.Keys(commands)))}
}

func (c command) decode(into any) error {
	if c.params == nil {
		return nil
	}
	return web.Unmarshal(c.params, into)
}

// runCommand starts a run on the command's thread, which answers the given interrupts.
func (s *Service) runCommand(c command, body RunRequest, answers []string) (object, error) {
	owner, err := c.Authorize(web.Runs, web.Create)
	if c.thread.ID == "" {
		body.IfNotExists = "create"
	}
	caller, moreErr := authorizeRun(c.Request, owner, body)
	if err = cmp.Or(err, moreErr); err != nil {
		return nil, err
	}
	if body.AssistantID == "" {
		body.AssistantID, _ = c.thread.Metadata["assistant_id"].(string)
		body.AssistantID = cmp.Or(body.AssistantID, c.thread.Body.Graph)
	}
	ctx := c.Context()
	sub, err := s.PrepareRun(ctx, caller, c.PathValue("thread_id"), body)
	if err = cmp.Or(err, s.admit(ctx, 1)); err != nil {
		return nil, err
	}
	sub.Run.Body.Answers = answers
	run, err := s.submit(ctx, sub)
	return object{"run_id": run.ID, "thread_id": run.Parent}, err
}

func (s *Service) startCommand(c command) (object, error) {
	var params struct {
		RunRequest
		// The JavaScript client sends the strategy under both names.
		StrategyAgain string `json:"multitaskStrategy"`
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	body := params.RunRequest
	body.MultitaskStrategy = cmp.Or(body.MultitaskStrategy, params.StrategyAgain)
	req, err := body.request(c.User, c.PathValue("thread_id"))
	if err != nil {
		return nil, err
	}
	// On a paused thread the input is the answer, unless it is plainly the next turn.
	var turn struct{ Messages json.RawMessage }
	_ = json.Unmarshal(body.Input, &turn) // it stays empty for any other JSON
	// A client hears of a pause just before the run ends, so a busy thread may be paused too.
	if (c.thread.Status != queue.Interrupted && c.thread.Status != queue.Busy) || !web.Given(body.Input) || turn.Messages != nil || req.At != (state.Ref{}) || body.Command != nil {
		return s.runCommand(c, body, nil)
	}
	snapshot, err := s.snapshot(c.Context(), c.thread)
	if err != nil {
		return nil, err
	}
	var answers []string
	if len(snapshot.Interrupts) > 0 {
		body.Input, body.Command = nil, &runner.Command{Resume: body.Input}
	}
	if len(snapshot.Interrupts) == 1 {
		answers = []string{snapshot.Interrupts[0].ID}
	}
	return s.runCommand(c, body, answers)
}

type response struct {
	// Namespace adds nothing, since an interrupt's id is unique in its thread.
	Namespace []string
	ID        string `json:"interrupt_id"`
	Response  json.RawMessage
}

func (s *Service) respondCommand(c command) (object, error) {
	var params struct {
		response
		Responses            []response
		Update, Goto, Config json.RawMessage
		Metadata             web.Metadata
		// Strict asks for what always holds.
		Strict bool `json:"strict_resume"`
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	if params.ID != "" || len(params.Responses) == 0 {
		params.Responses = append(params.Responses, params.response)
	}
	snapshot, err := s.snapshot(c.Context(), c.thread)
	if err = cmp.Or(err, checkLength("responses", params.Responses)); err != nil {
		return nil, err
	}
	answers := map[string]json.RawMessage{}
	for _, given := range params.Responses {
		if !slices.ContainsFunc(snapshot.Interrupts, func(open stream.Interrupt) bool { return open.ID == given.ID }) {
			return nil, commandError{"no_such_interrupt", web.Invalid("interrupt %.100q is not waiting for an answer: the thread's state lists those that are", given.ID)}
		}
		answers[given.ID] = given.Response
	}
	resume, err := json.Marshal(answers)
	if err != nil {
		return nil, err
	}
	body := RunRequest{Command: &runner.Command{Resume: resume, Update: params.Update, Goto: params.Goto}, Config: params.Config, Metadata: params.Metadata}
	return s.runCommand(c, body, slices.Sorted(maps.Keys(answers)))
}

// forkCommand branches within the thread, as a run from a checkpoint does.
func (s *Service) forkCommand(c command) (object, error) {
	var params struct {
		Checkpoint    string `json:"checkpoint_id"`
		Input, Config json.RawMessage
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	_, err := s.snapshot(c.Context(), c.thread, graph.At(state.Ref{Checkpoint: params.Checkpoint}))
	if params.Checkpoint == "" || errors.Is(err, checkpoint.ErrNoCheckpoint) {
		return nil, commandError{"no_such_checkpoint", web.NotFound("checkpoint", params.Checkpoint)}
	} else if err != nil {
		return nil, err
	}
	return s.runCommand(c, RunRequest{CheckpointID: params.Checkpoint, Input: params.Input, Config: params.Config}, nil)
}

func (s *Service) stateCommand(c command) (object, error) {
	var params struct {
		Namespace stream.Namespace
		Keys      []string
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(c.Context(), c.thread, graph.At(state.Ref{Namespace: params.Namespace.String()}))
	values := wire.Object(snapshot.Values)
	if err = cmp.Or(err, checkLength("keys", params.Keys)); params.Keys != nil {
		maps.DeleteFunc(values, func(name string, _ any) bool { return !slices.Contains(params.Keys, name) })
	}
	result := object{"values": values}
	if ref := snapshot.Ref; ref.Checkpoint != "" {
		result["checkpoint"] = object{"id": ref.Checkpoint, "ns": ref.Namespace}
	}
	return result, err
}

func (s *Service) checkpointsCommand(c command) (object, error) {
	var params struct {
		Namespace stream.Namespace
		Limit     *int
		Before    string
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	summaries := []object{}
	limit, _, err := web.Page{Limit: params.Limit}.Bounds()
	if err != nil || s.blank(c.Context(), c.thread) {
		return object{"checkpoints": summaries}, err
	}
	g, _, err := s.Graph(c.thread)
	if err != nil {
		return nil, err
	}
	at := graph.At(state.Ref{Namespace: params.Namespace.String()})
	for snapshot, err := range g.History(c.Context(), c.thread.ID, at, graph.Limit(limit), graph.Before(params.Before)) {
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, object{
			"id": snapshot.Ref.Checkpoint, "timestamp": snapshot.Created.UTC(), "step": snapshot.Metadata.Step, "metadata": wire.Metadata(snapshot.Metadata),
		})
	}
	return object{"checkpoints": summaries}, nil
}
