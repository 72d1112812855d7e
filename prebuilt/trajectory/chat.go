package trajectory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Terms are what the caller states about the use of a conversation. They are written
// into each line as they are, and nothing here checks or enforces them.
type Terms struct {
	// Consent says who agreed to what.
	Consent string `json:"consent"`
	// Retention says how long the data may be kept.
	Retention string `json:"retention"`
}

type chatLine struct {
	Messages []chatMessage `json:"messages"`
	Tools    []chatTool    `json:"tools,omitempty"`
	Metadata chatMetadata  `json:"metadata"`
}

type chatMetadata struct {
	Terms
	Thread     string `json:"thread_id"`
	RootThread string `json:"root_thread_id"`
	Agent      string `json:"agent,omitempty"`
	Definition string `json:"definition_digest,omitempty"`
	Ended      Status `json:"ended"`
	// NoPrompt marks a line whose system prompt was not recorded.
	NoPrompt bool `json:"system_prompt_missing,omitempty"`
}

type chatMessage struct {
	Role    string     `json:"role"`
	Content string     `json:"content"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chatTool struct {
	Type     string         `json:"type"`
	Function model.ToolSpec `json:"function"`
}

var chatRoles = map[model.Role]string{model.RoleSystem: "system", model.RoleUser: "user", model.RoleAssistant: "assistant", model.RoleTool: "tool"}

// WriteChat writes a line of JSON for the agent's conversation and for each sub-agent's,
// with "messages" and "tools" in OpenAI's chat format. Its "metadata" has the terms, and
// the root thread's id by which to split training from test data.
//
// A line ends at its last whole reply. Thinking is left out, and media become a mark
// such as [image].
func (t *Trajectory) WriteChat(w io.Writer, terms Terms) error {
	switch {
	case !t.HasContent:
		return errors.New("the trajectory has no content: load it with Config.Content")
	case strings.TrimSpace(terms.Consent) == "" || strings.TrimSpace(terms.Retention) == "":
		return errors.New("the terms lack Consent or Retention: state both, since they travel with the data")
	}
	out, written := json.NewEncoder(w), false
	out.SetEscapeHTML(false)
	for _, c := range t.Conversations {
		messages := chatMessages(c.Messages)
		if len(messages) == 0 {
			continue
		}
		prompt, recorded := t.Prompts[c.Prompt]
		if recorded {
			messages = slices.Insert(messages, 0, chatMessage{Role: "system", Content: prompt})
		}
		l := chatLine{Messages: messages, Metadata: chatMetadata{
			Terms: terms, Thread: t.Thread, RootThread: t.RootThread, Agent: c.Agent, Definition: t.Definition,
			Ended: t.Runs[len(t.Runs)-1].Ended, NoPrompt: c.Prompt != "" && !recorded,
		}}
		for _, spec := range c.Tools {
			l.Tools = append(l.Tools, chatTool{"function", spec})
		}
		if err := out.Encode(l); err != nil {
			return err
		}
		written = true
	}
	if !written {
		return fmt.Errorf("thread %q has no whole reply to learn from: let it run further", t.Thread)
	}
	return nil
}

func chatMessages(messages []model.Message) (chat []chatMessage) {
	end := 0
	for _, m := range messages {
		if m.Incomplete {
			continue
		}
		message := chatMessage{Role: chatRoles[m.Role], CallID: m.ToolCallID}
		for _, block := range m.Content {
			if block.Type == model.BlockText {
				message.Content += block.Text
			} else if block.Type != model.BlockThinking {
				message.Content += "[" + string(block.Type) + "]"
			}
		}
		for _, call := range m.ToolCalls {
			c := chatCall{ID: call.ID, Type: "function"}
			var args bytes.Buffer
			_ = json.Compact(&args, call.Args) // a call without any has "{}" or is malformed
			c.Function.Name, c.Function.Arguments = call.Name, cmp.Or(call.MalformedArgs, args.String(), "{}")
			message.Calls = append(message.Calls, c)
		}
		if chat = append(chat, message); m.Role == model.RoleAssistant {
			end = len(chat)
		}
	}
	return chat[:end]
}
