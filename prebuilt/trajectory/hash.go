package trajectory

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

func hash(parts ...string) string {
	var data []byte
	for _, part := range parts {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// hashJSON does not depend on spacing.
func hashJSON(value any) string {
	data, _ := json.Marshal(value) // what cannot be encoded fails the run elsewhere
	return hash(string(data))
}

// hashContent gives the same after a trip through JSON, and "" for no content.
func hashContent(content model.Content) string {
	if len(content) == 0 {
		return ""
	}
	var parts []string
	for _, block := range content {
		if !utf8.ValidString(block.Text) {
			block.Text = string([]rune(block.Text))
		}
		parts = append(parts, string(block.Type), block.Text, block.MIMEType, string(block.Data))
	}
	return hash(parts...)
}

func hashArguments(call model.ToolCall) string {
	if call.MalformedArgs != "" {
		return hashContent(model.Text(call.MalformedArgs))
	}
	return hashJSON(call.Args)
}

// hashMessages extends a chain. It leaves out ids, which a replay draws anew.
func hashMessages(chain string, messages ...model.Message) string {
	for _, m := range messages {
		parts := []string{chain, string(m.Role), string(m.Status), hashContent(m.Content)}
		for _, call := range m.ToolCalls {
			parts = append(parts, call.Name, hashArguments(call))
		}
		chain = hash(parts...)
	}
	return chain
}

// hashQuestion leaves out an approval's descriptions, which may hold anything.
func hashQuestion(payload any) string {
	request, ok := payload.(react.ApprovalRequest)
	if !ok {
		return hashJSON(payload)
	}
	var parts []string
	for i, action := range request.Actions {
		parts = append(parts, hashJSON(action.Action), hashJSON(request.Reviews[i:min(i+1, len(request.Reviews))]))
	}
	return hash(parts...)
}

// memo remembers an agent's last request, so that a turn hashes only what it has added.
// State is immutable, so slices that start at one address agree as far as both reach.
type memo struct {
	mu       sync.Mutex
	messages []model.Message
	specs    []model.ToolSpec
	chain    string
	tools    string
}

func continues[T any](longer, start []T) bool {
	return len(start) > 0 && len(longer) >= len(start) && &longer[0] == &start[0]
}

func (m *memo) request(req model.Request, purpose string) Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !continues(req.Messages, m.messages) {
		m.messages, m.chain = nil, ""
	}
	m.chain, m.messages = hashMessages(m.chain, req.Messages[len(m.messages):]...), req.Messages
	if len(req.Tools) != len(m.specs) || !continues(req.Tools, m.specs) {
		var parts []string
		for _, spec := range req.Tools {
			parts = append(parts, spec.Name, spec.Description, string(spec.Parameters))
		}
		m.tools, m.specs = hash(parts...), req.Tools
	}
	return Request{
		Purpose: purpose, Prompt: hash(promptOf(req)), Tools: m.tools,
		Messages: hash(hashMessages("", req.Before...), m.chain, hashMessages("", req.After...), string(req.Format), req.ToolChoice),
	}
}

func promptOf(req model.Request) string {
	paragraphs := make([]string, len(req.System))
	for i, block := range req.System {
		paragraphs[i] = block.Text
	}
	return strings.Join(paragraphs, "\n\n")
}

func callOf(call model.ToolCall, withContent bool) Call {
	c := Call{ID: call.ID, Name: call.Name, Hash: hashArguments(call), Malformed: call.MalformedArgs != ""}
	if withContent {
		c.Arguments = cmp.Or(call.MalformedArgs, string(call.Args))
	}
	return c
}
