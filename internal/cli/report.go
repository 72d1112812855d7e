package cli

import (
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/stream"
)

// report is what a session writes to standard output.
type report interface {
	start()
	Follow(run events) error
	// recall shows a pause that an earlier process reached.
	recall(pending []request)
	end(status checkpoint.Status, pending []request, err error)
	// Err returns the error of the first write that failed.
	Err() error
}

type textReport struct {
	*progress.Text
	session *session
}

func (r textReport) start() { r.Print("Thread %s: %s", r.session.thread, r.session.settings) }

func (textReport) recall([]request) {} // end shows them

func (r textReport) end(status checkpoint.Status, pending []request, _ error) {
	s := r.session
	switch {
	case status == checkpoint.Idle && s.agent == nil:
		r.Print("It has finished, so there is nothing to resume. To say more:\n  %s PROMPT", s.db.commandLine("run", "--thread", s.thread))
	case status == checkpoint.Idle:
		r.Print("Thread %s finished in %v.", s.thread, r.Elapsed().Round(100*time.Millisecond))
	case status == checkpoint.Interrupted:
		if s.reviewer == nil {
			showRequests(r.Text, pending)
		}
		r.Print("\nThread %s is paused. To decide on all the calls that wait:", s.thread)
		r.Print("  %s --decision approve\n  %[1]s --decision reject --message REASON", s.howToResume)
	}
}

type jsonReport struct {
	*progress.JSON
	session *session
}

// The command's own events, which are the first line and the last.
const (
	modeStart stream.Mode = "start"
	modeEnd   stream.Mode = "end"
)

func (r jsonReport) start() {
	r.Write(stream.Event{Mode: modeStart, Graph: setup.AgentName, Data: struct {
		Thread   string         `json:"thread_id"`
		Settings setup.Settings `json:"settings"`
	}{r.session.thread, r.session.settings}})
}

func (r jsonReport) recall(pending []request) {
	var pause stream.Pause
	for _, request := range pending {
		pause.Interrupts = append(pause.Interrupts, request.Interrupt)
	}
	r.Write(stream.Event{Mode: stream.Updates, Graph: setup.AgentName, Data: pause})
}

func (r jsonReport) end(status checkpoint.Status, pending []request, err error) {
	data := struct {
		Thread     string            `json:"thread_id"`
		Status     checkpoint.Status `json:"status"`
		Interrupts []request         `json:"interrupts,omitempty"`
		Error      string            `json:"error,omitempty"`
	}{Thread: r.session.thread, Status: status, Interrupts: pending}
	if err != nil {
		data.Error = explain(err)
	}
	r.Write(stream.Event{Mode: modeEnd, Graph: setup.AgentName, Data: data})
}
