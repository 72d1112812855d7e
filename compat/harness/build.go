package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/tool"
)

// build makes the scenario's agent, with every default that the scenario leaves.
func (p *player) build(ctx context.Context) (*react.Agent, error) {
	spec := p.Agent
	config := deepagent.Config{
		Model: p.model(spec.Model), SystemPrompt: spec.Prompt, Tools: p.tools(spec.Tools), Middleware: p.middleware(spec),
		InterruptOn: approvals(spec.InterruptOn), Permissions: spec.Permissions,
		Backend: p.backend, Skills: spec.Skills, Memory: spec.Memory,
		Graph: graph.Config{Name: spec.Name, Checkpointer: checkpoint.NewMemory(), Store: p.places.store},
	}
	for _, t := range p.Profiles {
		general := t.GeneralPurpose
		config.Profiles = append(config.Profiles, profile.Profile{
			Key: t.Key, BasePrompt: t.Base, PromptSuffix: t.Suffix, ToolDescriptions: t.Descriptions,
			ExcludedTools: t.ExcludedTools, ExcludedMiddleware: t.ExcludedMiddleware,
			GeneralPurpose: profile.GeneralPurpose{Enabled: general.Enabled, Description: general.Description, SystemPrompt: general.Prompt},
		})
	}
	for _, sub := range spec.SubAgents {
		if err := p.addSubAgent(&config, sub); err != nil {
			return nil, err
		}
	}
	return deepagent.New(ctx, config)
}

func (p *player) addSubAgent(config *deepagent.Config, spec agentSpec) error {
	sub := deepagent.SubAgent{
		Name: spec.Name, Description: spec.Description, Fork: spec.Mode == "fork", SystemPrompt: spec.Prompt,
		Tools: p.tools(spec.Tools), Middleware: p.middleware(spec), Skills: spec.Skills,
		Permissions: spec.Permissions, InterruptOn: approvals(spec.InterruptOn),
	}
	if spec.Model != "" {
		sub.Model = p.model(spec.Model)
	}
	if !spec.Compiled {
		config.SubAgents = append(config.SubAgents, sub)
		return nil
	}
	plain, err := react.New(react.Config{
		Model: sub.Model, SystemPrompt: sub.SystemPrompt, Tools: sub.Tools, Middleware: sub.Middleware, Graph: graph.Config{Name: sub.Name},
	})
	if err != nil {
		return err
	}
	compiled := subagent.Of(plain, sub.Description)
	if sub.Fork {
		compiled = compiled.Fork()
	}
	config.CompiledSubAgents = append(config.CompiledSubAgents, compiled)
	return nil
}

func (p *player) model(key string) model.Model {
	provider, name, _ := strings.Cut(key, ":")
	info := model.Info{Provider: provider, Name: name, Window: p.Window, ToolChoice: true}
	info.Format, info.FormatWithTools = name == "formats", name == "formats"
	if name == "sees" {
		info.Media = []model.BlockType{model.BlockImage}
	}
	return modeltest.New(func(ctx context.Context, req model.Request) (model.Message, error) {
		return p.answer(ctx, name, req)
	}).With(modeltest.Config{Info: &info, NoRecording: true})
}

func (p *player) tools(names []string) []*tool.Tool {
	if names == nil {
		return nil
	}
	type args struct {
		Text string `json:"text"`
	}
	tools := []*tool.Tool{}
	for _, name := range names {
		tools = append(tools, tool.New(name, "Returns its text.", func(_ context.Context, a args) (string, error) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.ran = append(p.ran, fmt.Sprintf("%s: %.20s", name, a.Text)); name == "broken" {
				return "", errors.New(a.Text)
			}
			return a.Text, nil
		}))
	}
	return tools
}

func (p *player) middleware(spec agentSpec) (all []react.Middleware) {
	add := func(m react.Middleware) { all = append(all, m) }
	if spec.Response != nil {
		add(structured.FromSchema(spec.Response, structured.Config{}))
	}
	if spec.Todos {
		add(middleware.TodoList())
	}
	if s := spec.Summarize; s != nil {
		add(summarize.Middleware(p.backend, summarize.Config{
			Window: p.Window, Trigger: middleware.ContextSize{Messages: s.Trigger}, Keep: middleware.ContextSize{Messages: s.Keep}, CompactTool: s.Tool,
		}))
	}
	if spec.SkillTools != nil {
		add(skills.Middleware(p.backend, skills.Config{Sources: spec.Skills, Tools: p.tools(spec.SkillTools)}))
	}
	if spec.Eval != nil {
		add(interpreter.Middleware(interpreter.Config{Tools: spec.Eval, Timeout: 10 * time.Minute}))
	}
	return all
}

func approvals(gates map[string]gate) map[string]react.Approval {
	if gates == nil {
		return nil
	}
	all := map[string]react.Approval{}
	for name, g := range gates {
		approval := react.Approval{Decisions: g.Decisions}
		if g.Description != "" {
			approval.Describe = func(model.ToolCall) string { return g.Description }
		}
		if g.When != "" {
			approval.When = func(_ context.Context, call model.ToolCall) bool { return bytes.Contains(call.Args, []byte(g.When)) }
		}
		all[name] = approval
	}
	return all
}
