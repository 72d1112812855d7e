//go:build integration && unix

package cluster_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/tool"
)

// execution is one call of the model or of a tool.
type execution struct {
	Worker, Run string
	// Task is the same each time that the call is made.
	Task string
	// Mark is in the result of this execution only.
	Mark  string
	Began time.Time
	// Cleared is when the worker last learned that it held the thread. Executions are ordered
	// by this, since no program can keep a freeze from falling between there and Began.
	Cleared time.Time
	Trapped bool
}

var marks = regexp.MustCompile(` ?#[A-Z2-7]{26}`)

// witness reports a process's executions.
type witness struct {
	checkpoint.Saver
	role
	out io.Writer
	// cleared holds a time for each thread.
	cleared  sync.Map
	printing sync.Mutex
}

func (w *witness) print(line any) {
	w.printing.Lock()
	defer w.printing.Unlock()
	if err := json.NewEncoder(w.out).Encode(line); err != nil {
		panic(err)
	}
}

func (w *witness) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	asked := time.Now()
	lease, err := w.Saver.Acquire(ctx, thread)
	if err != nil {
		return nil, err
	}
	w.cleared.Store(thread, asked)
	return witnessedLease{lease, func() { w.cleared.Store(thread, time.Now()) }}, nil
}

type witnessedLease struct {
	checkpoint.Lease
	committed func()
}

func (l witnessedLease) Commit(ctx context.Context, batch checkpoint.Batch) error {
	err := l.Lease.Commit(ctx, batch)
	if err == nil {
		l.committed()
	}
	return err
}

// begin reports an execution, and returns its mark.
func (w *witness) begin(ctx context.Context, task string, trapped bool) string {
	run, _ := graph.RunContextOf[server.Run](ctx)
	cleared, _ := w.cleared.Load(run.Thread)
	e := execution{
		Worker: w.Name, Run: run.ID, Task: run.Thread + ": " + task, Mark: " #" + rand.Text(),
		Began: time.Now(), Cleared: cleared.(time.Time), Trapped: trapped,
	}
	w.print(e)
	return e.Mark
}

type argument struct {
	Text string `json:"text"`
}

func (w *witness) agent(ctx context.Context) (*react.Agent, error) {
	publish := func(ctx context.Context, a argument) (string, error) {
		return "published " + a.Text + w.begin(ctx, "publish "+a.Text, false), nil
	}
	return deepagent.New(ctx, deepagent.Config{
		Model:       modeltest.New(w.reply).With(modeltest.Config{NoRecording: true}),
		Tools:       []*tool.Tool{tool.New("lookup", "Look a text up.", w.lookup), tool.New("publish", "Publish a text.", publish)},
		InterruptOn: map[string]react.Approval{"publish": {}},
	})
}

// lookup, if it is trapped, answers only when the process wakes from a freeze.
func (w *witness) lookup(ctx context.Context, a argument) (string, error) {
	woken := make(chan os.Signal, 1)
	trapped := w.Trap != "" && os.Remove(w.Trap) == nil
	if trapped {
		signal.Notify(woken, syscall.SIGCONT)
		defer signal.Stop(woken)
	}
	mark := w.begin(ctx, "lookup "+a.Text, trapped)
	if trapped {
		select {
		case <-woken:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "found " + a.Text + mark, nil
}

// reply is the scripted model. The user's message lists its turns, with "; " between them:
//
//	delegate A | B  hands A and B to a sub-agent each, with ", " between their turns
//	write PATH      writes a file
//	TOOL TEXT       calls a tool
//
// Its last turn repeats the results of its tools.
func (w *witness) reply(ctx context.Context, req model.Request) (model.Message, error) {
	asked := slices.IndexFunc(req.Messages, func(m model.Message) bool { return m.Role == model.RoleUser })
	plan, turn, results := req.Messages[asked].Text(), 0, []string{}
	for _, m := range req.Messages[asked+1:] {
		if m.Role == model.RoleTool {
			results = append(results, m.Text())
		} else {
			turn++
		}
	}
	mark := w.begin(ctx, fmt.Sprintf("turn %d of %q", turn, plan), false)
	time.Sleep(w.Delay)
	turns := strings.Split(plan, "; ")
	if turn == len(turns) {
		return model.Assistant("Done: " + strings.Join(results, " and ") + mark), nil
	}
	reply := model.Assistant("Next: " + turns[turn] + mark)
	switch verb, text, _ := strings.Cut(turns[turn], " "); verb {
	case "delegate":
		for job := range strings.SplitSeq(text, " | ") {
			reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("task", object{"description": strings.ReplaceAll(job, ", ", "; "), "subagent_type": "general-purpose"}))
		}
	case "write":
		reply.ToolCalls = append(reply.ToolCalls, modeltest.Call("write_file", object{"file_path": text, "content": plan}))
	default:
		reply.ToolCalls = append(reply.ToolCalls, modeltest.Call(verb, argument{text}))
	}
	return reply, nil
}
