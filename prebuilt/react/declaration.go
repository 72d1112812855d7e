package react

import (
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

// Declarer tells a deep agent's definition what a middleware does. A sealed agent
// refuses any model, tool or prompt text that a middleware adds without declaring it.
type Declarer interface{ Declare() Declaration }

// Declaration must be the same on every machine, and hold no secret and no host path.
type Declaration struct {
	// Version stands for the middleware's code, which a definition cannot see.
	Version string
	// Settings are recorded as JSON.
	Settings map[string]any
	// Prompt is the text that it appends to the system prompt of every request, and
	// OptionalPrompts are blocks that it adds to some.
	Prompt          string
	OptionalPrompts []string
	// Tools are those that it offers in some requests only, or supplies to a call.
	Tools []*tool.Tool
	// Models are those that it may call or switch to.
	Models []model.Model
}
