package web

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// heartbeat is the longest silence on a stream. The JavaScript client takes three
// times as long a one for a dead connection.
const heartbeat = 5 * time.Second

// Stream writes server-sent events.
type Stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	flushed time.Time
	unsent  bool
}

// Stream sends the headers of an event stream. From then on the handler returns Sent,
// or an error, which breaks the connection so that the client reconnects.
func (r *Request) Stream() *Stream {
	header := r.Writer.Header()
	header.Set("Content-Type", "text/event-stream; charset=utf-8")
	header.Set("X-Accel-Buffering", "no")
	r.Writer.WriteHeader(http.StatusOK)
	r.stream = &Stream{w: r.Writer, control: http.NewResponseController(r.Writer), unsent: true}
	return r.stream
}

// Await answers with what produce returns, as JSON. Until then it sends blank lines, so
// that nothing on the way gives up. An error breaks the connection, as it does a stream's.
func (r *Request) Await(produce func() (any, error)) (any, error) {
	r.Writer.Header().Set("Content-Type", "application/json")
	s := &Stream{w: r.Writer, control: http.NewResponseController(r.Writer)}
	r.stream = s
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			s.extend()
			_, _ = io.WriteString(s.w, "\n") // a client that has left ends the request's context
			_ = s.control.Flush()
			select {
			case <-done:
				return
			case <-time.After(heartbeat):
			}
		}
	})
	result, err := func() (any, error) {
		defer beating.Wait()
		defer close(done)
		return produce()
	}()
	if err != nil {
		return nil, err
	}
	s.extend()
	return Sent, json.NewEncoder(s.w).Encode(result)
}

var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

// Send queues an event. The id may be empty, and data is JSON on one line.
func (s *Stream) Send(id, event string, data []byte) error {
	head := "event: " + oneLine.Replace(event) + "\n"
	if id != "" {
		head += "id: " + id + "\n"
	}
	s.extend()
	s.unsent = true
	// A failed write fails the later ones too.
	_, _ = io.WriteString(s.w, head+"data: ")
	_, _ = s.w.Write(data)
	_, err := io.WriteString(s.w, "\n\n")
	return err
}

// Idle sends what is queued or, after a silence, a comment. Call it before each wait.
func (s *Stream) Idle() error {
	if !s.unsent && time.Since(s.flushed) < heartbeat {
		return nil
	}
	s.extend()
	if !s.unsent {
		_, _ = io.WriteString(s.w, ": heartbeat\n\n") // Flush reports a failure
	}
	s.unsent, s.flushed = false, time.Now()
	return s.control.Flush()
}

func (s *Stream) extend() {
	_ = s.control.SetWriteDeadline(time.Now().Add(patience)) // not every writer has one
}
