package main

import (
	"context"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
	"github.com/deepstep-go/deepstep/model/openai"
)

// connect returns the model once its server has answered.
func (l *lab) connect(ctx context.Context) (m model.Model, err error) {
	if l.backend == bridged {
		m, err = openai.NewOllaBridge(l.model, openai.Config{Window: l.window})
	} else {
		m, err = ollama.New(l.model, ollama.Config{Window: l.window})
	}
	if err != nil {
		return nil, err
	}
	info, err := m.Describe(ctx)
	if err != nil {
		return nil, err
	}
	l.window = info.Window
	l.say("Model: %s on %s, with a window of %d tokens.", l.model, l.backend, l.window)
	if l.backend == bridged {
		l.say("OllaBridge cannot pass that window on, and cuts longer prompts silently: use a model made from examples/lab/Modelfile.")
	}
	return m, nil
}
