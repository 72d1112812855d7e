package main

import "context"

// startBridge takes a model's name, without which the gateway would pull its own default.
const startBridge = "ollabridge start --auth-mode local-trust --host 127.0.0.1 --model "

// ollabridge is the deep lab through a gateway, whatever .env says. The agent is the
// same; only the model that connect returns differs.
func ollabridge(ctx context.Context, l *lab) error {
	l.backend = bridged
	return deep(ctx, l)
}
