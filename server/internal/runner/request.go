package runner

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/outage"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/state"
)

// Request is what a run was asked to do. It is stored until the run ends.
type Request struct {
	User string `json:"user,omitempty"`
	// Without Input, the run resumes its thread.
	Input   json.RawMessage `json:"input,omitempty"`
	Command Command         `json:"command,omitzero"`
	At      state.Ref       `json:"at,omitzero"`

	Context json.RawMessage `json:"context,omitempty"`
	Config  json.RawMessage `json:"config,omitempty"`

	RecursionLimit int            `json:"recursion_limit,omitempty"`
	MaxConcurrency int            `json:"max_concurrency,omitempty"`
	PauseBefore    []string       `json:"pause_before,omitzero"`
	PauseAfter     []string       `json:"pause_after,omitzero"`
	Durability     graph.SaveMode `json:"durability,omitempty"`
}

// Command is LangGraph's.
type Command struct {
	Update json.RawMessage `json:"update,omitempty"`
	Goto   json.RawMessage `json:"goto,omitempty"`
	Resume json.RawMessage `json:"resume,omitempty"`
}

// Parse returns the command's writes and routes.
func (c Command) Parse(g graph.Untyped) (graph.Command, error) {
	cmd, err := ParseWrites(g, c.Update)
	if err != nil || !web.Given(c.Goto) {
		return cmd, err
	}
	targets := []json.RawMessage{c.Goto}
	if c.Goto[0] == '[' {
		targets = nil // or the first would be decoded over c.Goto's own bytes
		if err := web.Unmarshal(c.Goto, &targets); err != nil {
			return cmd, err
		}
	}
	nodes := slices.Concat(g.Layout().Nodes, []string{graph.End})
	for _, target := range targets {
		var node string
		if json.Unmarshal(target, &node) == nil {
			if !slices.Contains(nodes, node) {
				return cmd, web.Invalid("cannot go to %.100q: use one of %q", node, nodes)
			}
			cmd = cmd.Goto(node)
			continue
		}
		var send struct {
			Node  string
			Input json.RawMessage
		}
		if err := web.Unmarshal(target, &send); err != nil {
			return cmd, err
		}
		if send.Input == nil {
			send.Input = json.RawMessage("null")
		}
		sent, err := g.Send(send.Node, send.Input)
		if err != nil {
			return cmd, err
		}
		cmd = cmd.And(sent)
	}
	return cmd, nil
}

// ParseWrites is g.Writes, which also takes a list of [channel, update] pairs.
func ParseWrites(g graph.Untyped, data json.RawMessage) (graph.Command, error) {
	var pairs [][]json.RawMessage
	if json.Unmarshal(data, &pairs) != nil {
		return g.Writes(data)
	}
	objects := make([]map[string]json.RawMessage, len(pairs))
	for i, pair := range pairs {
		var name string
		if len(pair) != 2 || json.Unmarshal(pair[0], &name) != nil {
			return graph.Command{}, web.Invalid("update %d is not a pair of a channel and a value: give one", i+1)
		}
		objects[i] = map[string]json.RawMessage{name: pair[1]}
	}
	data, err := json.Marshal(objects)
	if err != nil {
		return graph.Command{}, err
	}
	return g.Writes(data)
}

var interruptID = regexp.MustCompile(`^[0-9a-f]{24,32}$`)

// answers reads resume as LangGraph does: an object whose keys all have the form of an
// interrupt's id answers those, and anything else answers the only one.
func (c Command) answers() (options []graph.Option) {
	if !web.Given(c.Resume) {
		return nil
	}
	var byID map[string]json.RawMessage
	_ = json.Unmarshal(c.Resume, &byID) // it stays empty for any other JSON
	for id, value := range byID {
		if !interruptID.MatchString(id) {
			break
		}
		options = append(options, graph.AnswerTo(id, value))
	}
	if len(byID) == 0 || len(options) < len(byID) {
		return []graph.Option{graph.Answer(c.Resume)}
	}
	return options
}

// Info is what a graph may know of its run.
type Info struct {
	ID, Thread, Assistant, Graph string
	User, Owner                  string
	Context, Config              json.RawMessage
}

// call is a Request in the engine's terms.
type call struct {
	graph   graph.Untyped
	resumes bool
	input   graph.Command
	// once applies until the run's first commit, and always to every attempt.
	once, always []graph.Option
}

// Check refuses a run that could not start.
func (r *Runner) Check(run queue.Run, req Request) (err error) {
	// A cron's run is checked in the background, where a panic would end the process at each start.
	defer func() {
		if value := recover(); value != nil {
			r.Logger.Error("checking a run failed", "thread", run.Parent, "error", &graph.PanicError{Value: value, Stack: debug.Stack()})
			err = web.Errorf(http.StatusInternalServerError, "the run could not be checked: the server's log says why")
		}
	}()
	_, err = r.prepare(run, req)
	return err
}

func (r *Runner) prepare(run queue.Run, req Request) (c call, err error) {
	var ok bool
	if c.graph, ok = r.Graphs[run.Body.Graph]; !ok {
		return c, web.NotFound("graph", run.Body.Graph)
	}
	if c.resumes = !web.Given(req.Input); c.resumes {
		c.input, err = req.Command.Parse(c.graph)
		c.once = append(req.Command.answers(), graph.With(c.input))
	} else {
		c.input, err = c.graph.Writes(req.Input)
	}
	if err != nil {
		return c, err
	}
	c.once = append(c.once, graph.At(req.At))
	if c.always, err = req.settings(c.graph); err != nil {
		return c, err
	}
	more, err := r.Options(Info{
		ID: run.ID, Thread: run.Parent, Assistant: run.Body.Assistant, Graph: run.Body.Graph,
		User: req.User, Owner: run.Owner, Context: req.Context, Config: req.Config,
	})
	if errors.Is(err, outage.Err) {
		return c, err // which is no refusal, so an accepted run is tried again
	} else if err != nil {
		return c, web.Invalid("the run was refused: %v", err)
	}
	metadata := map[string]any{}
	maps.Copy(metadata, run.Metadata)
	metadata[runKey], metadata["assistant_id"], metadata["graph_id"] = run.ID, run.Body.Assistant, run.Body.Graph
	c.always = slices.Concat(c.always, more, []graph.Option{graph.Metadata(metadata)})
	return c, nil
}

func (req Request) settings(g graph.Untyped) (options []graph.Option, err error) {
	if req.RecursionLimit < 0 || req.MaxConcurrency < 0 {
		return nil, web.Invalid("recursion_limit or max_concurrency is negative: give a positive number")
	}
	// A request may tighten the graph's limits, and never loosen them.
	tighter := func(asked, own int) bool { return asked > 0 && (own == 0 || asked < own) }
	config := g.Config()
	if config.RecursionLimit == 0 {
		config.RecursionLimit = graph.DefaultRecursionLimit
	}
	if tighter(req.RecursionLimit, config.RecursionLimit) {
		options = append(options, graph.RecursionLimit(req.RecursionLimit))
	}
	if tighter(req.MaxConcurrency, config.MaxConcurrency) {
		options = append(options, graph.MaxConcurrency(req.MaxConcurrency))
	}
	if req.Durability != "" {
		options = append(options, graph.Durability(req.Durability))
	}
	for _, pause := range []struct {
		asked, own []string
		option     func(...string) graph.Option
	}{{req.PauseBefore, config.PauseBefore, graph.PauseBefore}, {req.PauseAfter, config.PauseAfter, graph.PauseAfter}} {
		if len(pause.asked) == 0 {
			continue
		}
		nodes := g.Layout().Nodes
		if slices.Equal(pause.asked, []string{"*"}) {
			pause.asked = nodes
		}
		for _, node := range pause.asked {
			if !slices.Contains(nodes, node) {
				return nil, web.Invalid("cannot pause at %.100q: use \"*\" or some of %q", node, nodes)
			}
		}
		options = append(options, pause.option(slices.Concat(pause.asked, pause.own)...))
	}
	return options, web.OneOf("durability", req.Durability, graph.Sync, graph.Async, graph.Exit)
}
