// Package progress shows an agent's run: as text for people, or as JSON for programs.
package progress

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
)

// Options returns the options of a stream that is to be followed, and then more.
func Options(more ...graph.Option) []graph.Option {
	return append([]graph.Option{graph.Modes(stream.Updates, stream.Messages, stream.Custom), graph.Subgraphs()}, more...)
}

const (
	tick = 250 * time.Millisecond
	// stall is how long a reply may fall silent and still hold the floor.
	stall = 3 * time.Second
	// reminder is the longest silence off a terminal, where no clock can be redrawn.
	reminder = 10 * time.Second
)

// Text shows runs to a person. It uses colour and redraws only on a terminal.
type Text struct {
	// mu is shared by Follow and its clock. Other methods run between Follows.
	mu    sync.Mutex
	floor floor
	// spoke is when the holder of the floor, or anyone if it is free, last did.
	spoke time.Time

	// speakers is keyed by the call that started a job, and by "" for the main agent.
	speakers map[string]*speaker
	// jobs numbers those calls.
	jobs map[string]int
	// said holds the notices that are not to be repeated.
	said []string
}

// NewText returns a Text whose clock starts now.
func NewText(out io.Writer) *Text {
	return &Text{floor: floor{screen: newScreen(out)}, speakers: map[string]*speaker{}, jobs: map[string]int{}}
}

// Print writes a line of the caller's own.
func (t *Text) Print(format string, args ...any) {
	t.floor.print(plain, safe.Text(fmt.Sprintf(format, args...)))
}

// Restart sets the clock to zero.
func (t *Text) Restart() { t.floor.start = time.Now() }

// Elapsed returns the time on the clock.
func (t *Text) Elapsed() time.Duration { return time.Since(t.floor.start) }

// Err returns the error of the first write that failed.
func (t *Text) Err() error { return t.floor.err }

// Follow shows a stream until it ends, and returns its error. If the output fails,
// it stops the run.
func (t *Text) Follow(events iter.Seq2[stream.Event, error]) error {
	t.spoke = time.Now()
	defer t.floor.clear()
	defer t.startClock()()
	for event, err := range events {
		if err == nil {
			err = t.show(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Text) startClock() (stop func()) {
	var clock sync.WaitGroup
	done := make(chan struct{})
	clock.Go(func() {
		for ticks := time.Tick(tick); ; {
			select {
			case <-ticks:
				t.showWait()
			case <-done:
				return
			}
		}
	})
	return func() { close(done); clock.Wait() }
}

func (t *Text) showWait() {
	t.mu.Lock()
	defer t.mu.Unlock()
	f, silence := &t.floor, time.Since(t.spoke)
	if f.holder != nil && silence >= stall {
		if f.release(); f.holder != nil {
			t.spoke = time.Now()
		}
	}
	switch {
	case f.holder != nil:
	case f.live():
		f.status("working… (Ctrl-C stops; the thread can be resumed)")
	case silence >= reminder:
		f.summary(0, faint, "still working…")
		t.spoke = time.Now()
	}
}

func (t *Text) show(event stream.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	by := t.speaker(event)
	if t.floor.holder == nil || t.floor.holder == by {
		t.spoke = time.Now()
	}
	switch data := event.Data.(type) {
	case model.Chunk:
		by.streamed = data.ID
		t.floor.say(remark{by: by, style: faint, text: safe.Text(data.Thinking), tokens: true})
		if by.thinking = by.thinking || data.Thinking != ""; by.thinking && data.Text != "" {
			by.thinking = false
			t.floor.say(remark{by: by}) // the answer starts a line
		}
		t.floor.say(remark{by: by, text: safe.Text(data.Text), tokens: true})
	case stream.Pause:
		t.floor.say(remark{by: by})
	case stream.Update:
		if data.Cached {
			break // shown by the process that did the work
		}
		for _, message := range written(data) {
			t.showMessage(by, message)
		}
		for _, todos := range middleware.Todos.Updates(data.Writes) {
			for _, todo := range todos {
				st, text := todoLine(todo)
				t.floor.say(remark{by: by, style: st, text: text})
			}
		}
	default:
		t.showNotice(by, data)
	}
	return t.floor.err
}

// written returns the last version of each message. A reply that a reviewer has edited
// is written twice.
func written(update stream.Update) (all []model.Message) {
	for _, messages := range react.Messages.Updates(update.Writes) {
		for _, m := range messages {
			if i := slices.IndexFunc(all, func(old model.Message) bool { return old.ID == m.ID }); i >= 0 && m.ID != "" {
				all[i] = m
			} else {
				all = append(all, m)
			}
		}
	}
	return all
}

func (t *Text) showMessage(by *speaker, m model.Message) {
	line := func(st style, text string) { t.floor.say(remark{by: by, style: st, text: text}) }
	switch m.Role {
	case model.RoleAssistant:
		if m.ID != by.streamed {
			t.floor.say(remark{by: by, text: safe.Text(m.Text()), tokens: true})
		}
		t.floor.say(remark{by: by})
		if m.Stop == model.StopLength {
			line(yellow, "! the reply was cut short: it reached the length limit")
		} else if m.Text() == "" && len(m.ToolCalls) == 0 {
			line(yellow, "! the model's reply was empty")
		}
		for _, call := range m.ToolCalls {
			line(cyan, "→ "+t.callName(call.Name, call.ID)+" "+summarizeArgs(call))
		}
	case model.RoleTool:
		if name := t.callName(m.Name, m.ToolCallID); m.Status == model.StatusError {
			line(red, "✗ "+name+": "+summarizeResult(m.Text()))
		} else {
			line(faint, "← "+name+": "+summarizeResult(m.Text()))
		}
	}
}

func (t *Text) speaker(event stream.Event) *speaker {
	s := t.speakers[event.Cause]
	if s == nil {
		s = &speaker{depth: len(event.Namespace)}
		if event.Cause != "" {
			s.name = t.numbered(event.Graph, event.Cause)
		}
		t.speakers[event.Cause] = s
	}
	return s
}

// callName gives a delegation the same number as the sub-agent that does the job.
func (t *Text) callName(tool, id string) string {
	if tool == "task" {
		return t.numbered(tool, id)
	}
	return safe.Line(tool)
}

func (t *Text) numbered(name, call string) string {
	if t.jobs[call] == 0 {
		t.jobs[call] = len(t.jobs) + 1
	}
	return fmt.Sprintf("%s #%d", safe.Line(name), t.jobs[call])
}
