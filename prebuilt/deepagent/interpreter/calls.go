package interpreter

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter/internal/sandbox"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

// calls runs the calls of one program.
type calls struct {
	*interpreter
	evalID string
	next   react.ToolHandler
	// slots holds a token for each call that is running.
	slots   chan struct{}
	waiters sync.WaitGroup

	// asked have yet to start. size counts the bytes of all arguments so far.
	asked   []sandbox.Call
	size    int
	started []*call
}

// call is one that has started.
type call struct {
	id      string
	earlier []*call

	// touches and writes may be read once known is closed.
	known           chan struct{}
	announce        sync.Once
	touches, writes bool

	// result and halt may be read once done is closed.
	done   chan struct{}
	result sandbox.Result
	halt   error
}

// serve runs the program to its end, unless it has to be stopped. Calls run at once,
// but the program gets their results in the order of the calls: that is the same in a
// replay, and the order in which they finish is not.
func (c *calls) serve(ctx context.Context, process *sandbox.Process) (*sandbox.Ending, error) {
	var result *sandbox.Result
	for settled := 0; ; settled++ {
		if ending, err := process.Advance(result, c.admit); ending != nil || err != nil {
			return ending, err
		}
		for _, asked := range c.asked {
			c.start(ctx, asked)
		}
		if c.asked = nil; settled == len(c.started) {
			return nil, errors.New("it waits for a call that it has not made")
		}
		oldest := c.started[settled]
		if <-oldest.done; oldest.halt != nil {
			return nil, oldest.halt
		}
		result = &oldest.result
	}
}

// admit checks a call here, where the program cannot tamper with the check.
func (c *calls) admit(asked sandbox.Call) error {
	switch c.size += len(asked.Args) + len(asked.Schema); {
	case asked.Name != taskName && !slices.Contains(c.Config.Tools, asked.Name):
		return fmt.Errorf("it may not call %.64q", asked.Name)
	case len(c.started)+len(c.asked) >= c.MaxCalls:
		return fmt.Errorf("it makes more than %d calls; split the work over several programs", c.MaxCalls)
	case c.size > c.MaxMemory:
		return fmt.Errorf("the arguments of its calls come to more than %d bytes", c.MaxMemory)
	}
	c.asked = append(c.asked, asked)
	return nil
}

func (c *calls) start(ctx context.Context, asked sandbox.Call) {
	n := len(c.started) + 1
	this := &call{id: fmt.Sprintf("%s_%d", c.evalID, n), earlier: c.started, known: make(chan struct{}), done: make(chan struct{})}
	c.started = append(c.started, this)

	// If the code is edited while paused, another call must not get this one's result.
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q%s%s", asked.Name, asked.Args, asked.Schema))
	c.slots <- struct{}{}
	future := graph.Go(ctx, fmt.Sprintf("eval %d %x", n, sum[:8]), func(ctx context.Context, _ graph.Attempt) (sandbox.Result, error) {
		return c.run(context.WithValue(ctx, callKey{}, this), this.id, asked)
	})
	c.waiters.Go(func() {
		this.result, this.halt = future.Wait()
		// One that stopped before it showed its tool may yet write anything.
		this.declare(this.halt != nil, this.halt != nil)
		close(this.done)
		<-c.slots
	})
}

// run returns a tool's own error as a result, so that it is saved and replayed too.
func (c *calls) run(ctx context.Context, id string, asked sandbox.Call) (sandbox.Result, error) {
	if asked.Schema != nil {
		ctx = subagent.WithResponseSchema(ctx, asked.Schema)
	}
	toolCall := model.ToolCall{ID: id, Name: asked.Name, Args: asked.Args}
	answer, err := c.next(ctx, react.ToolCall{ToolCall: toolCall})
	if react.Halts(ctx, err) {
		return sandbox.Result{}, err
	} else if err != nil {
		answer = model.ToolError(toolCall, err.Error())
	}
	now := observe.Pin(ctx, "time "+id, time.Now().UnixMilli())
	result := sandbox.Result{Text: answer.Text(), Failed: answer.Status == model.StatusError, Now: now}
	for _, block := range answer.Content {
		if block.Data != nil {
			result.Text += fmt.Sprintf("\n[A program cannot take the %s in this result; call %s yourself.]", block.Type, asked.Name)
		}
	}
	event := Called{Type: "interpreter_call", EvalID: c.evalID, Call: toolCall, Status: model.StatusSuccess}
	if result.Failed {
		event.Status = model.StatusError
	}
	stream.Emit(ctx, event)
	return result, nil
}

// wait lets the calls that have started finish, so that their results are saved, and
// returns the pauses and failures that stop the task.
func (c *calls) wait() (halts error) {
	c.waiters.Wait()
	for _, call := range c.started {
		// A failure outranks a pause, which the engine has noted already.
		if call.halt != nil && (halts == nil || errors.Is(halts, graph.ErrPaused)) {
			halts = call.halt
		}
	}
	return halts
}

func (c *calls) failures() (count int, first string) {
	for _, call := range slices.Backward(c.started) {
		if call.result.Failed {
			count, first = count+1, call.result.Text
		}
	}
	return count, first
}

type callKey struct{}

func (c *call) declare(touches, writes bool) {
	c.announce.Do(func() {
		c.touches, c.writes = touches, writes
		close(c.known)
	})
}

// GuardToolCall keeps a program's calls in order where one writes and the other reads
// or writes, so that parallel edits are not lost. Only a guard sees which tool runs.
func (*interpreter) GuardToolCall(ctx context.Context, running react.ToolCall, next react.ToolHandler) (model.Message, error) {
	this, _ := ctx.Value(callKey{}).(*call)
	if this == nil || this.id != running.ID {
		return next(ctx, running)
	}
	resource, writes := running.Tool.Touches(running.Args)
	if this.declare(resource != "", writes); resource == "" {
		return next(ctx, running)
	}
	for _, other := range this.earlier {
		if <-other.known; other.touches && (writes || other.writes) {
			if <-other.done; other.halt != nil {
				return model.Message{}, tool.Fatal(other.halt)
			}
		}
	}
	return next(ctx, running)
}
