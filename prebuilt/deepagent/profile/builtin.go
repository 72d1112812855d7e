package profile

import (
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

const (
	claudeSuffix = "When several tool calls do not depend on each other, make them all in one turn. " +
		"When one needs another's result, wait for it and do not guess. " +
		"Before you say that a job is done, check it: read back what you changed, or run it."
	nemotronSuffix = "To use a tool, make a tool call; writing about one does nothing. " +
		"Use only the tools offered, with their exact argument names, and fill in every required argument. " +
		"Read each result before you go on. If a call fails, change it rather than repeat it. " +
		"When the job is done, answer in plain words with no call."
)

// builtIn goes by the model's family, which shows in its name whoever serves it.
func builtIn(name string) Profile {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "claude"):
		return Profile{PromptSuffix: new(claudeSuffix)}
	case strings.Contains(name, "codex"):
		return Profile{Middleware: []react.Middleware{middleware.TodoList()}}
	case strings.Contains(name, "nemotron"):
		return Profile{PromptSuffix: new(nemotronSuffix)}
	}
	return Profile{}
}
