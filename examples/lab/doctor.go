package main

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
)

// doctor runs `deepstep doctor` with the settings of .env.
func doctor(ctx context.Context, l *lab) error {
	l.say("In the remedies, --model is %s in .env, --context is %s, and `deepstep pull` is `make model`.", modelVar, windowVar)
	return l.deepstep(ctx, "doctor", "--model="+l.backend+":"+l.model, "--context="+strconv.Itoa(l.window), "--todos")
}

// pull goes to Ollama whatever the backend is, since a gateway cannot fetch models.
func pull(ctx context.Context, l *lab) error {
	if err := l.deepstep(ctx, "pull", "--model="+direct+":"+l.model); err != nil {
		return err
	}
	if !strings.HasSuffix(":"+l.usualModel, ":"+l.model) {
		l.say("The labs still use %s. To change that, set %s=%s in .env.", l.usualModel, modelVar, l.model)
	}
	return nil
}

func (l *lab) deepstep(ctx context.Context, args ...string) error {
	l.say("+ bin/deepstep %s", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, "bin/deepstep", args...)
	cmd.Stdout, cmd.Stderr = l.stdout, l.stderr
	err := cmd.Run()
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no bin/deepstep here: run `make setup` at the top of the repository")
	}
	return err
}
