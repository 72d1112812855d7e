//go:build integration && unix

package cluster_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/servertest"
)

// story is what a client sees of a thread, without the ids, times and marks that differ
// from one telling to the next.
type story struct {
	Statuses, Messages []string
	Files              map[string]any
	// Updates holds each run's streamed messages and questions, sorted, since sub-agents race.
	Updates [][]string
}

// client holds one conversation.
type client struct {
	*servertest.Client
	thread string
	story
	// marks are those of all that was reported as saved.
	marks []string
	// rejoins counts the streams that broke after an event.
	rejoins int
}

// converse has two sub-agents work at once, and answers an approval that either the agent
// or one of those asks for.
func converse(server *servertest.Client, n int) *client {
	c := &client{Client: server, thread: fmt.Sprint("/threads/t", n), story: story{Files: map[string]any{}}}
	plan := []string{
		"delegate lookup a%[1]d | write /b%[1]d.md; publish c%[1]d",
		"delegate lookup a%[1]d, publish c%[1]d | write /b%[1]d.md",
	}[n%2]
	c.run("ask", servertest.Say(fmt.Sprintf(plan, n)))
	decision := object{"type": []string{"approve", "approve", "reject"}[n%3]}
	c.run("answer", object{"command": object{"resume": object{"decisions": []any{decision}}}})

	thread := c.OK("GET "+c.thread, nil)
	c.Statuses, c.Messages = append(c.Statuses, at(thread, "status").(string)), c.texts(at(thread, "values"))
	for path, file := range at(thread, "values", "files").(object) {
		c.Files[path] = at(file, "content")
	}
	return c
}

func (c *client) run(key string, body object) {
	body["assistant_id"], body["if_not_exists"], body["idempotency_key"] = "reviewer", "create", key
	body["stream_mode"], body["stream_subgraphs"] = "updates", true
	run := c.thread + "/runs/" + at(c.OK("POST "+c.thread+"/runs", body), "run_id").(string)
	events := c.follow(run)
	assert.Equal(c.T, c.follow(run), events, "what was streamed of %s is not what is stored", run)

	var updates []string
	for _, e := range events {
		if !strings.HasPrefix(e.Name, "updates") {
			continue
		}
		for node, update := range e.Data.(object) {
			where := strings.Repeat(">", strings.Count(e.Name, "|")) + node + " "
			for _, text := range c.texts(update) {
				updates = append(updates, where+text)
			}
			if node == "__interrupt__" {
				updates = append(updates, where)
			}
		}
	}
	slices.Sort(updates)
	c.Statuses, c.Updates = append(c.Statuses, at(c.OK("GET "+run, nil), "status").(string)), append(c.Updates, updates)
}

// follow reads a run's stream to its end, on as many connections as that takes.
func (c *client) follow(run string) (events []servertest.Event) {
	for last := ""; ; {
		stream := c.With("Last-Event-ID", last).Stream("GET "+run+"/stream", nil)
		more := stream.All()
		stream.Close()
		if events = append(events, more...); stream.Err == nil {
			return events
		} else if len(more) > 0 {
			last = more[len(more)-1].ID
			c.rejoins++
		}
	}
}

// texts describes the messages of a state or an update, and notes their marks.
func (c *client) texts(values any) (texts []string) {
	messages, _ := at(values, "messages").([]any)
	for _, m := range messages {
		content, err := json.Marshal(at(m, "content"))
		require.NoError(c.T, err)
		c.marks = append(c.marks, marks.FindAllString(string(content), -1)...)
		texts = append(texts, fmt.Sprint(at(m, "type"), " ", marks.ReplaceAllString(string(content), "")))
	}
	return texts
}
