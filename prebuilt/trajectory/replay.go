package trajectory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// Change says which part of an agent a Difference lies in.
type Change string

// What can change.
const (
	// Prompt is the system prompt or the messages of a request.
	Prompt Change = "prompt"
	// ToolSchema is the tools that a request offers.
	ToolSchema Change = "tool schema"
	// Policy is which calls run, who is asked, and when the agent stops.
	Policy Change = "policy"
	// ToolResult is what the model is given for a call, or the version of its tool.
	ToolResult Change = "tool result"
)

// Difference is the error for the first point at which a replay left its record.
type Difference struct {
	Change Change
	// Agent is as in Event, and Turn counts that agent's replies since the input, from 1.
	Agent string
	Turn  int
	// Run is the index in Trajectory.Runs of that input.
	Run    int
	Detail string
}

// Error says what changed, and where.
func (d *Difference) Error() string {
	where := fmt.Sprintf("run %d, turn %d", d.Run+1, d.Turn)
	if d.Agent != "" {
		where += " of sub-agent " + d.Agent
	}
	return fmt.Sprintf("the %s changed (%s): %s", d.Change, where, d.Detail)
}

// Replay runs agent on the inputs of a trajectory that has content. It returns nil if
// the agent does all that was recorded and no more, and else a *Difference, or another
// error if the replay cannot be made. opts are added to each run.
//
// Replies, results and answers come from the record, so no model is called, and no tool
// but those that are tool.InState, nor a sub-agent that is a graph of your own nodes. The
// thread is kept in memory, and stores and the backends of this module drop what is
// written to them. Middleware does run: see Replaying.
func Replay(ctx context.Context, agent *react.Agent, t *Trajectory, opts ...graph.Option) error {
	switch {
	case t.Version > formatVersion:
		return fmt.Errorf("the trajectory has version %d and this program reads up to %d: upgrade Deepstep", t.Version, formatVersion)
	case t.Version < 1 || len(t.Runs) == 0 || t.Thread == "":
		return errors.New("this is no trajectory: pass one from Load or from `deepstep threads trajectory --content`")
	case !t.HasContent:
		return errors.New("the trajectory has no content: load it with Config.Content, or export it with --content")
	case t.Altered != "":
		return fmt.Errorf("thread %q cannot be replayed, because %s: record the task afresh", t.Thread, t.Altered)
	}
	saver := checkpoint.NewMemory()
	opts = append(slices.Clip(opts), graph.PauseBefore(), graph.PauseAfter())
	for from, to := 0, 1; from < len(t.Runs); from, to = to, to+1 {
		for to < len(t.Runs) && t.Runs[to].Resumed {
			to++
		}
		r, err := newReplayer(t, from, to, saver)
		if err == nil {
			err = r.play(observe.Replay(ctx, r), agent, opts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// play replays one input with all its resumes, as one run: answers are given as soon as
// they are asked for.
func (r *replayer) play(ctx context.Context, agent *react.Agent, opts []graph.Option) error {
	ctx = place{}.into(ctx)
	_, err := agent.Invoke(ctx, graph.Command{}, append(opts, graph.Thread(r.Thread))...)
	for resumes := r.resumes; resumes > 0 && as[*graph.RecursionError](err); resumes-- {
		_, err = agent.Resume(ctx, r.Thread, opts...)
	}
	if err == nil || (as[recordedError](err) && !r.exhausted()) {
		r.checkFinished()
	}
	switch {
	case r.first != nil:
		return r.first
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil || as[recordedError](err) || (classOf(err) == r.last.Cause && r.exhausted()):
		return nil
	}
	return fmt.Errorf("run %d failed in the replay, but not so in the record: %w", r.run+1, err)
}

// Replaying reports whether ctx belongs to a replay. Middleware of your own that acts
// on the outside world should then not do so.
func Replaying(ctx context.Context) bool { return observe.Replaying(ctx) }

// T is the part of *testing.T that Check uses.
type T interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

// Check fails a test unless agent replays the trajectory in a JSON file.
func Check(t T, agent *react.Agent, file string, opts ...graph.Option) {
	t.Helper()
	recorded, err := readFile(file)
	if err == nil {
		err = Replay(t.Context(), agent, recorded, opts...)
	}
	if err != nil {
		t.Fatalf("replay of %s: %v", file, err)
	}
}

func readFile(name string) (*Trajectory, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var t Trajectory
	// A redirect in PowerShell adds a byte order mark.
	if err := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&t); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a trajectory (%w): export it again", err)
	}
	return &t, nil
}
