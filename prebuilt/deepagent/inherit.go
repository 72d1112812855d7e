package deepagent

import (
	"cmp"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/subagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const (
	generalPurpose            = "general-purpose"
	generalPurposeDescription = "Has your tools. Use it for a search or a job of many steps."
	generalPurposePrompt      = "You do one job for another agent, which sees only your last message. " +
		"Use the tools, then answer with your findings, the evidence for them (paths and lines), and any open questions."
)

// draft is an agent as the caller described it, with what it inherits filled in.
type draft struct {
	SubAgent
	blocks model.Content
	// closing ends the prompt, so that a fork's begins exactly as its parent's does.
	closing string
	memory  []string
	// replacements may take the place of other middleware, but add none.
	replacements []react.Middleware

	ownModel, ownGates bool
}

func (c *Config) mainDraft() draft {
	return draft{
		SubAgent: SubAgent{
			Name: c.Graph.Name, SystemPrompt: c.SystemPrompt, Middleware: c.Middleware, Skills: c.Skills,
			Model: c.Model, Window: c.Window, Tools: c.Tools, Permissions: c.Permissions, InterruptOn: c.InterruptOn,
		},
		blocks: c.SystemBlocks, memory: c.Memory, ownModel: true,
	}
}

// subDrafts returns the sub-agents that are built here, general-purpose first.
func (c *Config) subDrafts(general profile.GeneralPurpose) (drafts []draft) {
	if !c.NoGeneralPurpose && (general.Enabled == nil || *general.Enabled) &&
		!slices.ContainsFunc(c.SubAgents, func(s SubAgent) bool { return s.Name == generalPurpose }) &&
		!slices.ContainsFunc(c.CompiledSubAgents, func(a subagent.Agent) bool { return a.Name() == generalPurpose }) {
		d := c.inherit(SubAgent{
			Name:         generalPurpose,
			Description:  cmp.Or(general.Description, generalPurposeDescription),
			SystemPrompt: cmp.Or(general.SystemPrompt, generalPurposePrompt),
			Skills:       c.Skills,
		})
		d.replacements = without(c.Middleware, subAgentMiddleware, memoryMiddleware, structuredMiddleware)
		drafts = append(drafts, d)
	}
	for _, spec := range c.SubAgents {
		drafts = append(drafts, c.inherit(spec))
	}
	return drafts
}

func (c *Config) inherit(spec SubAgent) draft {
	d := draft{SubAgent: spec, ownModel: spec.Model != nil, ownGates: spec.InterruptOn != nil}
	if !d.ownModel {
		d.Model = c.Model
	}
	if !d.ownGates {
		d.InterruptOn = c.InterruptOn
	}
	if spec.Tools == nil {
		d.Tools = c.Tools
	}
	if spec.Permissions == nil {
		d.Permissions = c.Permissions
	}
	if spec.Fork {
		d.SystemPrompt, d.blocks, d.closing = c.SystemPrompt, c.SystemBlocks, spec.SystemPrompt
		d.Skills, d.memory = c.Skills, c.Memory
		d.Middleware = overlay(without(c.Middleware, structuredMiddleware), spec.Middleware)
	}
	return d
}

// system returns the prompt, before middleware adds its sections.
func (d draft) system(p profile.Profile) model.Content {
	after := []string{*cmp.Or(p.BasePrompt, new("")), *cmp.Or(p.PromptSuffix, new("")), d.closing}
	if len(d.blocks) == 0 {
		return paragraphs(append([]string{d.SystemPrompt}, after...))
	}
	return slices.Concat(model.Text(d.SystemPrompt), d.blocks, paragraphs(after))
}

func paragraphs(texts []string) model.Content {
	return model.Text(joinParagraphs(texts))
}
