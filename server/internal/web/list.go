package web

import (
	"encoding/json"
	"net/http"
)

// listBuffer is how many bytes of a list are held back. Up to there, a failure can still
// be answered with its status.
const listBuffer = 1 << 20

// List answers with a JSON array of what produce adds, without holding all of it. Once
// some has been sent, an error breaks the connection, as it does a stream's.
func (r *Request) List(produce func(add func(item any) error) error) (any, error) {
	out := &Stream{w: r.Writer, control: http.NewResponseController(r.Writer)}
	pending, separator := []byte("["), ""
	send := func() error {
		r.Writer.Header().Set("Content-Type", "application/json")
		r.stream = out
		out.extend()
		_, err := r.Writer.Write(pending)
		pending = pending[:0]
		return err
	}
	err := produce(func(item any) error {
		data, err := json.Marshal(item)
		pending, separator = append(append(pending, separator...), data...), ","
		if err != nil || len(pending) < listBuffer {
			return err
		}
		return send()
	})
	if err != nil {
		return nil, err
	}
	pending = append(pending, ']')
	return Sent, send()
}
