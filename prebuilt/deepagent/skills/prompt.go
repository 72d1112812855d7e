package skills

import (
	"context"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const advice = "If a skill fits the job, first read all of its file with read_file, then follow it. Paths in a skill start from its folder."

// pinAuthor is the Name of a pinned message, which sets it apart from what a user types.
const pinAuthor = "pinned_skill"

// listing is the skills' section of the system prompt.
func listing(skills []Skill) string {
	if len(skills) == 0 {
		return ""
	}
	var lines strings.Builder
	for _, skill := range skills {
		lines.WriteString("- " + skill.Name + " (" + skill.Path + "): " + oneLine(skill.Description) + "\n")
	}
	return "<skills>\n" + handwritten.Defuse(lines.String()) + "</skills>\n" + advice
}

// pin turns the names in Pinned into messages.
func (m *middleware) pin(ctx context.Context, skills []Skill) (graph.Command, error) {
	names, err := Pinned.Read(ctx)
	if err != nil || len(names) == 0 {
		return graph.Command{}, err
	}
	var messages []model.Message
	done := map[int]bool{}
	for _, name := range names {
		switch i := indexOfSkill(skills, name); {
		case i < 0:
			err = report(ctx, skipped("", fmt.Sprintf("no skill is named %.80q, so it was not pinned", name)))
		case !done[i]:
			done[i] = true
			messages, err = m.appendPin(ctx, messages, skills[i])
		}
		if err != nil {
			return graph.Command{}, err
		}
	}
	return graph.Update(react.Messages.Write(messages), Pinned.Overwrite(nil)), nil
}

func indexOfSkill(skills []Skill, name string) int {
	if i := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(skills, func(s Skill) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) })
}

func (m *middleware) appendPin(ctx context.Context, messages []model.Message, skill Skill) ([]model.Message, error) {
	text, err := handwritten.Read(ctx, m.backend, skill.Path, maxFileMiB)
	if err == nil {
		_, text, err = split(text)
	}
	if react.Halts(ctx, err) {
		return nil, err
	} else if err != nil {
		return messages, report(ctx, skipped(skill.Path, "it could not be pinned: "+handwritten.Reason(err)))
	}
	message := model.User(pinHeader(skill) + handwritten.Defuse(strings.TrimSpace(text)) + "\n</skill>")
	message.Name = pinAuthor
	return append(messages, message), nil
}

func pinHeader(skill Skill) string {
	return `<skill name="` + html.EscapeString(skill.Name) + `" path="` + html.EscapeString(skill.Path) + "\">\n"
}
