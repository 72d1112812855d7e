package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
)

const betterModel = "set " + modelVar + " to a model that is better with tools"

// explain words an error with a remedy that the lab offers.
func (s *settings) explain(err error) string {
	for {
		node, ok := errors.AsType[*graph.NodeError](err)
		if !ok {
			break
		}
		err = node.Err
	}
	_, overflow := errors.AsType[*model.OverflowError](err)
	_, endless := errors.AsType[*graph.RecursionError](err)
	_, stuck := errors.AsType[*repair.LoopError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "stopped"
	case errors.Is(err, model.ErrNotFound):
		return fmt.Sprintf("%s does not have the model %s: run `make model MODEL=%[2]s`, or correct %s", s.backend, s.model, modelVar)
	case errors.Is(err, model.ErrUnreachable) && strings.Contains(err.Error(), "Ollama not reachable"): // OllaBridge's words
		return "OllaBridge runs, but cannot reach Ollama: start that with `ollama serve`, or correct its address on the gateway's Local Runtimes page"
	case overflow:
		return fmt.Sprintf("the prompt has outgrown the window of %d tokens: raise %s as far as `make doctor` allows", s.window, windowVar)
	case endless, stuck:
		return fmt.Sprintf("%s kept calling tools and never finished: %s", s.model, betterModel)
	case errors.Is(err, repair.ErrEmptyReply), errors.Is(err, model.ErrBadToolCall):
		return fmt.Sprintf("%s kept giving replies that were empty or could not be parsed: %s", s.model, betterModel)
	}
	// The libraries word their remedies for Go programmers.
	return strings.NewReplacer(
		"trained for; ask for ", "trained for; set "+windowVar+" to ",
		"does not support tools", "does not support tools; set "+modelVar+" to a model that does",
		"check that it runs there, or correct the base URL or ", "start it with `"+startBridge+"`, or correct ",
		"the base URL, or OLLABRIDGE_URL,", "OLLABRIDGE_URL",
		" or Config.BaseURL", "",
		", or Config.APIKey", "",
		" or Config.APIKey", "",
	).Replace(err.Error())
}
