package compact

import (
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
)

const (
	digestPrefix = "summary_"
	opening      = "This stands in for the earlier part of our conversation. Carry on from it, and do not repeat finished work."

	tagRequest = "user_request"
	tagSummary = "summary"
	tagTodos   = "todo_list"

	// maxRequests bounds how many of the user's messages a digest quotes.
	maxRequests = 8
	// maxAsides bounds the tokens of those that are neither the first nor the current.
	maxAsides = 2000
)

// digest is the content of the message that stands in for those cut. Each part is a
// block, so the next compaction can take the message apart wherever it has travelled.
type digest struct {
	// requests are the user's own words, oldest first. No model rewrites them.
	requests []string
	summary  string
	todos    string
}

// IsDigest reports whether Summarize made the message.
func IsDigest(m model.Message) bool {
	return m.Role == model.RoleUser && strings.HasPrefix(m.ID, digestPrefix) &&
		len(m.Content) > 1 && strings.HasPrefix(m.Content[0].Text, opening)
}

// IsRequest reports whether the user wrote the message. A pinned skill and a grader's
// review have the user's role too.
func IsRequest(m model.Message) bool {
	return m.Role == model.RoleUser && m.Name != "pinned_skill" && m.Name != "rubric_grader"
}

// gather splits messages into what is carried over as it is, and what is new to the
// summary.
func gather(messages []model.Message) (d digest, fresh []model.Message) {
	for _, m := range messages {
		if !IsDigest(m) {
			fresh = append(fresh, m)
			if IsRequest(m) && m.Text() != "" {
				d.requests = append(d.requests, m.Text())
			}
			continue
		}
		for _, block := range m.Content {
			if text, ok := untag(tagRequest, block.Text); ok {
				d.requests = append(d.requests, text)
			} else if text, ok := untag(tagSummary, block.Text); ok {
				d.summary += text
			}
		}
	}
	return d, fresh
}

// quote chooses the requests that go in room tokens. The first always does, and so
// does the last if it is the current one. The others go whole or not at all.
func quote(requests []string, room int, lastIsCurrent bool) []string {
	if len(requests) == 0 {
		return nil
	}
	ends, between := []string{requests[0]}, requests[1:]
	if lastIsCurrent && len(between) > 0 {
		ends, between = append(ends, between[len(between)-1]), between[:len(between)-1]
	}
	sizes := make([]int, len(ends))
	for i, text := range ends {
		sizes[i] = tokens.Text(text)
	}
	spare, share := room, Share(sizes, room)
	for i := range ends {
		ends[i] = clip(ends[i], share)
		spare -= tokens.Text(ends[i])
	}
	spare = min(spare, room/2, maxAsides)
	for _, text := range slices.Backward(between) {
		if size := tokens.Text(tag(tagRequest, text)); size <= spare && len(ends) < maxRequests {
			ends, spare = slices.Insert(ends, 1, text), spare-size
		}
	}
	return ends
}

func (d digest) message(pointer string) model.Message {
	content := model.Text(strings.TrimSpace(opening + " " + pointer))
	add := func(name, text string) { content = append(content, model.Text(tag(name, text))...) }
	for _, request := range d.requests {
		add(tagRequest, request)
	}
	add(tagSummary, d.summary)
	if d.todos != "" {
		add(tagTodos, d.todos)
	}
	return model.Message{ID: ids.Random(digestPrefix), Role: model.RoleUser, Content: content}
}

func tag(name, text string) string { return "\n<" + name + ">\n" + text + "\n</" + name + ">" }

func untag(name, block string) (string, bool) {
	text, ok := strings.CutPrefix(block, "\n<"+name+">\n")
	return strings.TrimSuffix(text, "\n</"+name+">"), ok
}
