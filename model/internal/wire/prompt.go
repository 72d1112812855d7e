package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// Prompt is a request that has been checked, with only what the server can take:
// no thinking but its own, no empty text, media in no place but a user's message or
// a tool's result, and arguments that are objects.
type Prompt struct {
	// Request's System, Before and After are empty: they are all in Messages.
	model.Request
	// Lasting is how many of Messages the next request is likely to start with.
	Lasting int
}

// CheckSettings refuses a request that no provider could follow.
func CheckSettings(req model.Request) error {
	if req.MaxTokens < 0 {
		return fmt.Errorf("Request.MaxTokens is %d; it must not be negative", req.MaxTokens)
	}
	if len(req.Format) > 0 && !json.Valid(req.Format) {
		return errors.New("Request.Format is not JSON")
	}
	if req.Temperature != nil {
		return CheckTemperature("Request", *req.Temperature)
	}
	return nil
}

// CheckTemperature refuses what is not a temperature.
func CheckTemperature(owner string, t float64) error {
	if t < 0 || math.IsNaN(t) || math.IsInf(t, 0) {
		return fmt.Errorf("%s.Temperature is %v; it must be a finite number, zero or more", owner, t)
	}
	return nil
}

func checkAbilities(req model.Request, t Traits) error {
	offered := func(tool model.ToolSpec) bool { return req.ToolChoice == model.AnyTool || tool.Name == req.ToolChoice }
	switch {
	case req.ToolChoice != "" && !t.ToolChoice:
		return errors.New("Request.ToolChoice is set, but this model is not known to obey it; ask for the call in the prompt")
	case req.ToolChoice != "" && !slices.ContainsFunc(req.Tools, offered):
		return fmt.Errorf("Request.ToolChoice is %q, but Request.Tools has no such tool", req.ToolChoice)
	case len(req.Format) > 0 && t.IgnoresFormat:
		return errors.New("Request.Format is set, but this server or model would ignore it; ask for the format in the prompt")
	case len(req.Format) > 0 && !isObject(req.Format):
		return errors.New("Request.Format is not a JSON object")
	}
	return nil
}

// prepare keeps the thinking that issuer signed.
func prepare(req model.Request, t Traits, issuer string) (Prompt, error) {
	if err := cmp.Or(CheckSettings(req), checkAbilities(req, t)); err != nil {
		return Prompt{}, err
	}
	p := Prompt{Request: req}
	p.System, p.Before, p.After = nil, nil, nil
	p.Tools = slices.Clone(req.Tools)
	for i, tool := range p.Tools {
		if len(tool.Parameters) == 0 {
			p.Tools[i].Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		} else if !isObject(tool.Parameters) {
			return Prompt{}, fmt.Errorf("the parameters of the tool %q are not a JSON object", tool.Name)
		}
	}

	p.Messages = make([]model.Message, 0, 1+len(req.Before)+len(req.Messages)+len(req.After))
	system := []model.Message{{Role: model.RoleSystem, Content: req.System}}
	for _, part := range [...][]model.Message{system, req.Before, req.Messages, req.After} {
		p.Lasting = len(p.Messages)
		for _, message := range part {
			message, err := prepareMessage(message, t, issuer)
			if err != nil {
				return Prompt{}, err
			}
			if saysSomething(message) {
				p.Messages = append(p.Messages, message)
			}
		}
	}
	if len(p.Messages) == 0 {
		return Prompt{}, errors.New("the request has no messages")
	}
	return p, nil
}

func saysSomething(m model.Message) bool {
	return m.Role == model.RoleTool || len(m.ToolCalls) > 0 ||
		slices.ContainsFunc(m.Content, func(b model.Block) bool { return b.Type != model.BlockThinking })
}

func prepareMessage(m model.Message, t Traits, issuer string) (model.Message, error) {
	if !slices.Contains([]model.Role{model.RoleSystem, model.RoleUser, model.RoleAssistant, model.RoleTool}, m.Role) {
		return m, fmt.Errorf("a message has the unknown role %q", m.Role)
	}
	content := make(model.Content, 0, len(m.Content))
	for _, block := range m.Content {
		switch block.Type {
		case model.BlockText:
			if strings.TrimSpace(block.Text) == "" {
				continue
			}
		case model.BlockThinking:
			if issuer == "" || block.MIMEType != issuer || m.Role != model.RoleAssistant {
				continue
			}
		default:
			block.MIMEType = cmp.Or(block.MIMEType, http.DetectContentType(block.Data))
			switch {
			case m.Role == model.RoleSystem || m.Role == model.RoleAssistant:
				return m, fmt.Errorf("a message of role %q has a block of type %q; only a user or a tool can send one", m.Role, block.Type)
			case takes(t, block):
			case m.Role == model.RoleTool:
				// The model chose to read it. An error would end the thread for good.
				block = model.Block{Type: model.BlockText, Text: LeftOut(block)}
			default:
				return m, fmt.Errorf("a message has a block of type %q (%s), which this model cannot take", block.Type, block.MIMEType)
			}
		}
		content = append(content, block)
	}
	m.Content, m.ToolCalls = content, slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].Args = objectArgs(call)
	}
	return m, nil
}

// objectArgs quotes inside an object whatever is not one, since servers parse the
// arguments of earlier calls and fail the request over them.
func objectArgs(call model.ToolCall) json.RawMessage {
	malformed := call.MalformedArgs
	if malformed == "" && isObject(call.Args) {
		return call.Args
	}
	if malformed = cmp.Or(malformed, string(call.Args)); malformed == "" {
		return json.RawMessage("{}")
	}
	args, _ := json.Marshal(map[string]string{"malformed_args": malformed})
	return args
}

var plainID = regexp.MustCompile(`^[\w-]{1,64}$`)

// MendCallIDs gives a new id, the same every time, to each call whose own a hosted
// service would refuse. Other providers use more characters, and repeat ids.
func (p Prompt) MendCallIDs() {
	current := map[string]string{}
	for i := range p.Messages {
		message := &p.Messages[i]
		for j, call := range message.ToolCalls {
			id := call.ID
			if earlier, repeated := current[id]; repeated || !plainID.MatchString(id) {
				sum := sha256.Sum256([]byte(earlier + " " + id))
				id = fmt.Sprintf("call_%x", sum[:12])
			}
			current[call.ID], message.ToolCalls[j].ID = id, id
		}
		message.ToolCallID = cmp.Or(current[message.ToolCallID], message.ToolCallID)
	}
}
