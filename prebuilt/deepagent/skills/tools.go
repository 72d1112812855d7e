package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// offered holds the tools that this middleware added to the last model call, each
// with the name in include_tools that it came from; the reader has none. Only these
// may run, also after a resume.
var offered = state.Value[map[string]string]("skills_offered_tools", state.Private)

func checkTool(t *tool.Tool) error {
	if err := t.Err(); err != nil {
		return err
	}
	if t.ReturnsDirect() {
		return fmt.Errorf("tool %q returns directly, which a skill's tool cannot: give it to the agent instead", t.Name())
	}
	return nil
}

// offer is the tools that one request gains.
type offer struct {
	own, added []model.ToolSpec
	origins    map[string]string
}

func (o *offer) has(name string) bool {
	_, added := o.origins[name]
	return added || slices.ContainsFunc(o.own, func(spec model.ToolSpec) bool { return spec.Name == name })
}

func (o *offer) add(t *tool.Tool, origin string) {
	if o.has(t.Name()) {
		return
	}
	if o.origins == nil {
		o.origins = map[string]string{}
	}
	o.origins[t.Name()], o.added = origin, append(o.added, t.Spec())
}

func (m *middleware) callWithTools(ctx context.Context, call react.ModelCall, skills []Skill, next react.ModelHandler) (react.ModelResult, error) {
	o := offer{own: call.Tools}
	if len(skills) > 0 {
		o.add(m.reader, "")
	}
	for _, skill := range inUse(call.Request, skills) {
		if err := m.offerToolsOf(ctx, skill, &o); err != nil {
			return react.ModelResult{}, err
		}
	}
	if len(o.added) > 0 {
		call.Tools = slices.Concat(call.Tools, o.added)
	}
	result, err := next(ctx, call)
	if err != nil {
		return result, err
	}
	before, err := offered.Read(ctx)
	if !maps.Equal(before, o.origins) {
		// With the reply, so that the record is that of the call which made it.
		result.Writes = append(result.Writes, offered.Write(o.origins))
	}
	return result, err
}

func (m *middleware) offerToolsOf(ctx context.Context, skill Skill, o *offer) error {
	for name := range strings.FieldsSeq(skill.Metadata[includeTools]) {
		if o.has(name) {
			continue
		}
		tools, err := m.lookUp(ctx, name)
		if err == nil && len(tools) == 0 {
			err = report(ctx, warning(skill.Path, fmt.Sprintf("include_tools names %.80q, but there is no such tool: mend the name, or give the tool to the skills", name)))
		}
		if err != nil {
			return err
		}
		for _, t := range tools {
			o.add(t, name)
		}
	}
	return nil
}

// lookUp returns the tools that a name in include_tools stands for.
func (m *middleware) lookUp(ctx context.Context, name string) ([]*tool.Tool, error) {
	switch t := m.tools[name]; {
	case name == "":
		return []*tool.Tool{m.reader}, nil
	case t != nil:
		return []*tool.Tool{t}, nil
	case m.resolve == nil:
		return nil, nil
	}
	tools, err := m.resolve(ctx, name)
	for i := 0; err == nil && i < len(tools); i++ {
		err = checkTool(tools[i])
	}
	if err != nil {
		return nil, fmt.Errorf("resolving the skill tool %q: %w", name, err)
	}
	return tools, nil
}

func (m *middleware) WrapToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	if call.Tool != nil {
		return next(ctx, call)
	}
	origins, err := offered.Read(ctx)
	if err != nil {
		return model.Message{}, tool.Fatal(err)
	}
	if origin, ok := origins[call.Name]; ok {
		tools, err := m.lookUp(ctx, origin)
		if err != nil {
			return model.Message{}, err
		}
		if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name() == call.Name }); i >= 0 {
			call.Tool = tools[i]
		}
	}
	return next(ctx, call)
}

// inUse returns the skills that name tools, and of which the request holds a pin or
// a successful read. Their order is that of skills, whenever they were read.
func inUse(req model.Request, skills []Skill) (used []Skill) {
	for _, skill := range skills {
		if skill.Metadata[includeTools] != "" {
			used = append(used, skill)
		}
	}
	if len(used) == 0 {
		return nil
	}
	read := map[string]bool{}
	var pins []string
	var calls []model.ToolCall
	for message := range req.Conversation() {
		switch {
		case message.Role == model.RoleAssistant:
			calls = message.ToolCalls
		case message.Role == model.RoleUser && message.Name == pinAuthor:
			pins = append(pins, message.Text())
		case message.Role == model.RoleTool && message.Status != model.StatusError:
			if path := pathRead(calls, message.ToolCallID); path != "" {
				read[path] = true
			}
		}
	}
	return slices.DeleteFunc(used, func(skill Skill) bool {
		return !read[skill.Path] && !slices.ContainsFunc(pins, func(pin string) bool { return strings.HasPrefix(pin, pinHeader(skill)) })
	})
}

// pathRead returns the file that the call with the given id read, or "".
func pathRead(calls []model.ToolCall, id string) string {
	i := slices.IndexFunc(calls, func(call model.ToolCall) bool { return call.ID == id })
	if i < 0 || calls[i].Name != readFile {
		return ""
	}
	var args struct {
		FilePath string `json:"file_path"`
	}
	if json.Unmarshal(calls[i].Args, &args) != nil {
		return ""
	}
	path, _ := backend.Clean(args.FilePath)
	return path
}
