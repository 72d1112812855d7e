package main

import (
	"context"
	"regexp"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

const (
	unsure          = "UNSURE"
	directPrompt    = "Answer briefly. You know nothing of this shop or its orders: if the answer depends on them, reply " + unsure + "."
	retrievalPrompt = "Answer from these rules alone. If they do not settle it, or something has to be done, reply " + unsure + ".\n"
)

// ask returns "" for a reply that is unsure or cut off.
func ask(ctx context.Context, m model.Model, prompt, request string) (string, error) {
	reply, err := model.Chat(ctx, m, model.Request{System: model.Text(prompt), Messages: []model.Message{model.User(request)}})
	if err != nil || reply.Stop != "" || strings.Contains(strings.ToUpper(reply.Text()), unsure) {
		return "", err
	}
	return strings.TrimSpace(reply.Text()), nil
}

var whereIsOrder = regexp.MustCompile(`(?i)^\s*where is order (\d+)\W*$`)

func byCode(_ context.Context, request string) (string, error) {
	if match := whereIsOrder.FindStringSubmatch(request); match != nil {
		return orders[match[1]], nil
	}
	return "", nil
}

func directly(m model.Model) answerer {
	return func(ctx context.Context, request string) (string, error) { return ask(ctx, m, directPrompt, request) }
}

func byRetrieval(m model.Model) answerer {
	return func(ctx context.Context, request string) (string, error) {
		found := findRules(request)
		if found == "" {
			return "", nil
		}
		return ask(ctx, m, retrievalPrompt+found, request)
	}
}
