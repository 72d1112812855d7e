package threadstream_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	object = servertest.Object
	event  = servertest.Event
)

var (
	at, say = servertest.At, servertest.Say
	all     = []string{"values", "updates", "messages", "tools", "lifecycle", "input", "checkpoints", "tasks", "custom"}
)

// session speaks the protocol on the thread "t", to a server whose model is scripted.
type session struct{ *servertest.Client }

func start(t *testing.T) session { return session{servertest.Start(t, servertest.Scripted(t))} }

func (s session) command(method string, params any) (reply any) {
	reply = s.OK("POST /threads/t/commands", object{"id": 7, "method": method, "params": params})
	require.EqualValues(s.T, 7, at(reply, "id"))
	return reply
}

func (s session) listen(filter object) *servertest.Stream {
	return s.Stream("POST /threads/t/stream/events", filter)
}

// run returns the events of the run that a command starts.
func (s session) run(method string, params any) []event {
	reply := s.command(method, params)
	require.Equal(s.T, "success", at(reply, "type"), reply)
	return s.listen(object{"channels": all, "since": at(reply, "meta", "applied_through_seq")}).Until(ends)
}

func data(e event, path ...any) any { return at(at(e.Data, "params", "data"), path...) }

func namespace(e event) []any { return at(e.Data, "params", "namespace").([]any) }

func ends(e event) bool {
	return e.Name == "lifecycle" && len(namespace(e)) == 0 && data(e, "event") != "running"
}

// each returns a part of the data of the top graph's events of one method.
func each(events []event, method string, path ...any) (parts []any) {
	for _, e := range events {
		if e.Name == method && len(namespace(e)) == 0 {
			parts = append(parts, data(e, path...))
		}
	}
	return parts
}

func essay(topic string) object {
	return object{"assistant_id": "essay", "input": object{"topic": topic}}
}

func TestAReplyStreamsAsBlocks(t *testing.T) {
	events := start(t).run("run.start", say("think"))
	var got []string
	for _, e := range events {
		if e.Name == "messages" {
			got = append(got, fmt.Sprint(data(e, "event"), " ", data(e, "index"), " ", data(e, "delta"), " ", data(e, "content")))
		}
	}
	assert.Equal(t, []string{
		"message-start <nil> <nil> <nil>",
		"content-block-start 0 <nil> map[reasoning: type:reasoning]",
		"content-block-delta 0 map[reasoning:Let  type:reasoning-delta] <nil>",
		"content-block-delta 0 map[reasoning:me  type:reasoning-delta] <nil>",
		"content-block-delta 0 map[reasoning:see type:reasoning-delta] <nil>",
		"content-block-finish 0 <nil> map[reasoning:Let me see type:reasoning]",
		"content-block-start 1 <nil> map[text: type:text]",
		"content-block-delta 1 map[text:You  type:text-delta] <nil>",
		"content-block-delta 1 map[text:said:  type:text-delta] <nil>",
		"content-block-delta 1 map[text:think type:text-delta] <nil>",
		"content-block-finish 1 <nil> map[text:You said: think type:text]",
		"message-finish <nil> <nil> <nil>",
	}, got)
	assert.Equal(t, []any{"running", "completed"}, each(events, "lifecycle", "event"))
	for i, e := range events {
		if e.Name == "values" {
			assert.Equal(t, "checkpoints", events[i-1].Name, "clients pair values with the checkpoint before")
		}
	}
}

func TestAnEventIsTheSameOnEveryConnection(t *testing.T) {
	s := start(t)
	early := s.listen(object{"channels": all}) // before the thread exists
	s.command("run.start", say("delegate think"))
	events := early.Until(ends)
	ids := map[any]bool{}
	for i, e := range events[:len(events)-1] {
		require.Less(t, at(e.Data, "seq"), at(events[i+1].Data, "seq"))
		require.False(t, ids[at(e.Data, "event_id")])
		if ids[at(e.Data, "event_id")] = true; i%3 == 0 {
			require.Equal(t, events[i+1:], s.listen(object{"channels": all, "since": at(e.Data, "seq")}).Until(ends))
		}
	}
	for _, channel := range all {
		want := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.Name != channel && e.Name != "lifecycle" })
		assert.Equal(t, want, s.listen(object{"channels": []string{channel, "lifecycle"}}).Until(ends), channel)
	}
}

func TestASubAgentHasANamespaceAndACause(t *testing.T) {
	s := start(t)
	events := s.run("run.start", say("delegate delegate? no"))
	call := at(each(events, "values", "messages", 1, "tool_calls", 0, "id"), -1)
	inner := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return len(namespace(e)) == 0 })
	first, second, last := inner[0], inner[1], inner[len(inner)-1]
	assert.Equal(t, []any{"tool-started", "task", call}, []any{data(first, "event"), data(first, "tool_name"), data(first, "tool_call_id")})
	assert.Equal(t, object{"event": "started", "graph_name": "general-purpose", "cause": object{"type": "toolCall", "tool_call_id": call}}, data(second))
	assert.Equal(t, "You said: delegate? no", data(last, "output", "content"))

	isLast := func(e event) bool { return e.ID == last.ID }
	for _, prefix := range [][]any{namespace(first), {"tools"}} {
		assert.Equal(t, inner, s.listen(object{"channels": all, "namespaces": []any{prefix}}).Until(isLast))
	}
	assert.Len(t, s.listen(object{"channels": all, "namespaces": [][]string{{}}, "depth": 0}).Until(ends), len(events)-len(inner))
}

func TestANamedCustomEventHasItsOwnChannel(t *testing.T) {
	s := start(t)
	s.run("run.start", essay("tea"))
	for channel, want := range map[string][]any{"custom": {"drafting"}, "custom:progress": {"drafting"}, "custom:other": nil} {
		assert.Equal(t, want, each(s.listen(object{"channels": []string{channel, "lifecycle"}}).Until(ends), "custom", "payload"), channel)
	}
}

func TestAnsweringAnInterrupt(t *testing.T) {
	s := start(t)
	paused := s.run("run.start", essay("tea"))
	require.Equal(t, []any{"Is tea good?"}, each(paused, "input.requested", "payload"))
	assert.Equal(t, []any{"running", "interrupted"}, each(paused, "lifecycle", "event"))
	id := each(paused, "input.requested", "interrupt_id")[0]

	refused := s.run("input.respond", object{"interrupt_id": id, "response": 5})
	assert.Equal(t, []any{id}, data(refused[len(refused)-1], "pending_ids"))

	resumed := s.run("input.respond", object{"responses": []object{{"interrupt_id": id, "response": "yes"}}, "update": object{"topic": "rice"}})
	assert.Equal(t, []any{[]any{id}}, each(resumed, "input.answered", "interrupt_ids"))
	assert.Equal(t, object{"topic": "rice", "notes": []any{"on tea", "yes"}}, at(each(resumed, "values"), -1))
	assert.Equal(t, "no_such_interrupt", at(s.command("input.respond", object{"interrupt_id": id, "response": "no"}), "error"))
}

func TestStartingARunOnAPausedThread(t *testing.T) {
	s := start(t)
	s.run("run.start", say("publish one"))
	next := s.run("run.start", say("publish two"))
	assert.Equal(t, []any{"two"}, each(next, "input.requested", "payload", "action_requests", 0, "args", "text"), "messages are a new turn")

	answer := object{"assistant_id": "agent", "input": at(servertest.Approve(), "command", "resume")}
	assert.Equal(t, "Done: published two", at(each(s.run("run.start", answer), "values", "messages", -1, "content"), -1))
}

func TestStateCommands(t *testing.T) {
	s := start(t)
	s.run("run.start", essay("tea"))
	list := at(s.command("state.listCheckpoints", object{"limit": 2}), "result", "checkpoints")
	require.Len(t, list, 2)
	assert.Equal(t,
		object{"values": object{"topic": "tea"}, "checkpoint": object{"id": at(list, 0, "id"), "ns": ""}},
		at(s.command("state.get", object{"namespace": []string{}, "keys": []string{"topic"}}), "result"))
	assert.Equal(t, at(list, 1), at(s.command("state.listCheckpoints", object{"before": at(list, 0, "id")}), "result", "checkpoints", 0))

	forked := s.run("state.fork", object{"checkpoint_id": at(list, 1, "id"), "input": object{"topic": "rice"}})
	assert.Equal(t, []any{"on rice"}, at(each(forked, "values", "notes"), -1))
}

func TestAFailedRunSaysWhy(t *testing.T) {
	events := start(t).run("run.start", say("fail"))
	assert.Equal(t, []any{"running", "failed"}, each(events, "lifecycle", "event"))
	assert.Contains(t, data(events[len(events)-1], "error"), "told to fail")
}

func TestAStreamContinuesAfterARestart(t *testing.T) {
	config := servertest.Scripted(t)
	s := session{servertest.Start(t, config)}
	s.command("run.start", say("recall it"))
	live := s.listen(object{"channels": all})
	events := live.Until(func(e event) bool { return data(e, "event") == "tool-started" })
	s.Stop()
	events = append(events, live.All()...)
	require.Error(t, live.Err, "only a broken connection makes a client come back")

	s = session{servertest.Start(t, config)}
	s.OK("PUT /store/items", object{"namespace": []string{"notes"}, "key": "it", "value": object{}})
	events = append(events, s.listen(object{"channels": all, "since": at(events[len(events)-1].Data, "seq")}).Until(ends)...)
	assert.Equal(t, []any{"running", "completed"}, each(events, "lifecycle", "event"))
	assert.Equal(t, events, s.listen(object{"channels": all}).Until(ends))
}

func TestRefusals(t *testing.T) {
	s := start(t)
	assert.Equal(t, "invalid_argument", at(s.command("state.get", nil), "error"), "there is no thread yet")
	s.run("run.start", say("hi"))
	for _, test := range []struct {
		method     string
		params     any
		code, text string
	}{
		{"run.stop", nil, "unknown_command", "run.start"},
		{"input.inject", nil, "not_supported", "input.respond"},
		{"run.start", say("hi", "langsmith_tracer", object{}), "invalid_argument", "langsmith_tracer"},
		{"run.start", object{"assistant_id": "nobody"}, "invalid_argument", "nobody"},
		{"run.start", object{"input": object{"colour": 1}}, "invalid_argument", "colour"},
		{"run.start", []int{1}, "invalid_argument", "array"},
		{"input.respond", nil, "no_such_interrupt", "not waiting"},
		{"state.fork", object{"checkpoint_id": "none"}, "no_such_checkpoint", "none"},
		{"state.listCheckpoints", object{"limit": 0}, "invalid_argument", "limit"},
	} {
		reply := s.command(test.method, test.params)
		assert.Equal(t, test.code, at(reply, "error"), test)
		assert.Contains(t, at(reply, "message"), test.text)
	}
	s.Refused(http.StatusUnprocessableEntity, "no id", "POST /threads/t/commands", object{"method": "state.get"})
	for text, filter := range map[string]object{
		"channels":     {},
		"no channel":   {"channels": []string{"tokens"}},
		"depth":        {"channels": all, "depth": -1},
		"since is":     {"channels": all, "since": -1},
		"has no event": {"channels": all, "since": 1 << 40},
	} {
		s.Refused(http.StatusUnprocessableEntity, text, "POST /threads/t/stream/events", filter)
	}
}

func TestAnotherOwnersThreadStaysHidden(t *testing.T) {
	config := servertest.Scripted(t)
	config.Authenticate = func(r *http.Request) (string, error) { return r.Header.Get("User"), nil }
	c := servertest.Start(t, config)
	owner, other := session{c.With("User", "a")}, session{c.With("User", "b")}
	waiting := other.listen(object{"channels": all})
	owner.run("run.start", say("mine"))
	assert.Equal(t, "invalid_argument", at(other.command("state.get", nil), "error"))
	taken := other.Do("POST /threads/t/commands", object{"id": 1, "method": "run.start", "params": say("hi")})
	assert.NotContains(t, taken.Body, "success")

	owner.OK("DELETE /threads/t", nil)
	assert.Equal(t, other.run("run.start", say("yours")), waiting.Until(ends))
}
