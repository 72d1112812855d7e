package main

import "context"

// startBridge has --no-setup, or the gateway would pull a default model of its own.
const startBridge = "ollabridge start --auth-mode local-trust --host 127.0.0.1 --no-setup --no-open"

// ollabridge is the deep lab through a gateway, whatever .env says. The agent is the
// same; only the model that connect returns differs.
func ollabridge(ctx context.Context, l *lab) error {
	l.backend = bridged
	return deep(ctx, l)
}
