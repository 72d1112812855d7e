package servertest

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Event is a server-sent event, with its data decoded.
type Event struct {
	ID, Name string
	Data     any
}

// Stream is an open event stream.
type Stream struct {
	Header http.Header
	// Err is why the stream ended: nil, unless it broke off.
	Err error

	client *Client
	body   io.Closer
	lines  *bufio.Reader
}

// Stream opens an event stream, which the end of the test closes.
func (c *Client) Stream(route string, body any) *Stream {
	c.T.Helper()
	response := c.send(route, body) //nolint:bodyclose // by Close
	s := &Stream{Header: response.Header, client: c, body: response.Body, lines: bufio.NewReader(response.Body)}
	c.T.Cleanup(s.Close)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(s.lines)
		require.Fail(c.T, "the stream was refused", "%s: %d %s", route, response.StatusCode, text)
	}
	return s
}

// Close drops the connection.
func (s *Stream) Close() { _ = s.body.Close() }

// Next returns the next whole event, or false at the end.
func (s *Stream) Next() (e Event, ok bool) {
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.Err = err
			}
			return Event{}, false
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "id":
			e.ID = value
		case field == "event":
			e.Name = value
		case field == "data":
			require.NoError(s.client.T, json.Unmarshal([]byte(value), &e.Data), value)
		case line == "\n" && e.Name != "":
			return e, true
		}
	}
}

// Until returns the events up to the first that matches, or else to the end.
func (s *Stream) Until(match func(Event) bool) (events []Event) {
	for e, ok := s.Next(); ok; e, ok = s.Next() {
		if events = append(events, e); match(e) {
			break
		}
	}
	return events
}

// All returns the events up to the end.
func (s *Stream) All() []Event { return s.Until(func(Event) bool { return false }) }

// Named returns the data of the events that have the given name.
func Named(events []Event, name string) (data []any) {
	for _, e := range events {
		if e.Name == name {
			data = append(data, e.Data)
		}
	}
	return data
}
