package main

import (
	"context"
	"regexp"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

// scriptedSmall goes by keywords. It sorts some requests too low, as a small model does.
var scriptedSmall = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
	prompt, request := req.System[0].Text, strings.ToLower(req.Messages[0].Text())
	found, retrieving := strings.CutPrefix(prompt, retrievalPrompt)
	switch {
	case prompt == triagePrompt && (strings.Contains(request, "warranty") || strings.Contains(request, "refund")):
		return model.Assistant("retrieval"), nil
	case prompt == triagePrompt:
		return model.Assistant("direct"), nil
	case prompt == directPrompt && strings.HasPrefix(request, "hello"):
		return model.Assistant("Hello! How can I help?"), nil
	case retrieving && strings.HasSuffix(request, "?"):
		return model.Assistant(found), nil
	}
	return model.Assistant(unsure), nil
})

var number = regexp.MustCompile(`\d+`)

// scriptedLarge makes one call, and repeats its result.
var scriptedLarge = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
	last := req.Messages[len(req.Messages)-1]
	if last.Role == model.RoleTool {
		return model.Assistant(last.Text()), nil
	}
	name := "look_up"
	if strings.Contains(strings.ToLower(last.Text()), "refund") {
		name = "refund"
	}
	return model.Assistant("", modeltest.Call(name, order{number.FindString(last.Text())})), nil
})
