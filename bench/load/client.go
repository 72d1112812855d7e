package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// sighting is what one client saw of its run.
type sighting struct {
	events                 int
	firstEvent, firstToken time.Duration
}

// request is what LangGraph's React hook sends.
const request = `{"assistant_id": "agent", "input": {"messages": [{"type": "human", "content": %q}]},
	"if_not_exists": "create", "stream_mode": ["messages-tuple", "values"], "on_disconnect": "cancel"}`

// watch streams one run on a new thread. It never reconnects, so a dropped stream fails.
func watch(ctx context.Context, url, job string) (sighting, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/threads/"+job+"/runs/stream", strings.NewReader(fmt.Sprintf(request, job)))
	if err != nil {
		return sighting{}, err
	}
	began := time.Now()
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return sighting{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return sighting{}, fmt.Errorf("%s: %s", response.Status, text)
	}
	return check(response.Body, job, began)
}

// check reads a stream, and fails unless it holds each token, the tool's result and each
// state once, in order.
func check(body io.Reader, job string, began time.Time) (s sighting, _ error) {
	var (
		name, ending string
		text         strings.Builder
		// lengths holds how many messages each state had.
		lengths []int
		results int
	)
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		if event, ok := bytes.CutPrefix(lines.Bytes(), []byte("event: ")); ok {
			name = string(event)
		}
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		s.events, s.firstEvent = s.events+1, cmp.Or(s.firstEvent, time.Since(began))
		var fields struct {
			Type, Content, Status string
			Messages              []struct{}
		}
		var into any = &fields
		if name == "messages" {
			into = &[1]any{into}
		}
		if err := json.Unmarshal(data, into); err != nil || name == "error" {
			return s, fmt.Errorf("the event %s is %s", name, data)
		}
		switch {
		case name == "values":
			lengths = append(lengths, len(fields.Messages))
		case name == "end":
			ending += fields.Status
		case fields.Type == "tool":
			results++
		case fields.Type == "AIMessageChunk":
			s.firstToken = cmp.Or(s.firstToken, time.Since(began))
			text.WriteString(fields.Content)
		}
	}
	if err := lines.Err(); err != nil {
		return s, err
	}
	if ending != "success" || results != 1 || !slices.Equal(lengths, []int{1, 2, 3, 4}) || text.String() != opening+answer(job) {
		return s, fmt.Errorf("events were lost or repeated: it ended with %q, after %d tool results, states of %v messages and the text %q", ending, results, lengths, &text)
	}
	return s, nil
}
