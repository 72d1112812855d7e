package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/tool"
)

var orders = map[string]string{"17": "Order 17 was delivered on Monday."}

var rules = []struct{ topic, text string }{
	{"warranty", "The warranty lasts two years."},
	{"shipping", "Shipping is free from 50 euros."},
	{"refund", "Broken goods are refunded in full."},
}

// findRules is the whole of retrieval here. For more than a few, use store.Store.Search.
func findRules(request string) string {
	var found []string
	for _, rule := range rules {
		if strings.Contains(strings.ToLower(request), rule.topic) {
			found = append(found, rule.text)
		}
	}
	return strings.Join(found, "\n")
}

type order struct {
	Number string `json:"number"`
}

func lookUp(_ context.Context, o order) (string, error) {
	if status, ok := orders[o.Number]; ok {
		return status, nil
	}
	return "", fmt.Errorf("there is no order %q", o.Number)
}

var shopTools = []*tool.Tool{
	tool.New("look_up", "Gives the status of an order.", lookUp, tool.ReadOnly()),
	tool.New("refund", "Refunds an order.", func(ctx context.Context, o order) (string, error) {
		_, err := lookUp(ctx, o)
		return "Order " + o.Number + " is refunded (in this example, no money moves).", err
	}, tool.AtMostOnce()),
}
