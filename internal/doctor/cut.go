package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

const (
	// fill is the share of the window that the probe takes. The rest is for the reply.
	fill = 0.9
	// A tokenizer counts equal turns alike, so a whole prompt is off by less than slack.
	slack = 0.03

	// Each word of the filler is one token in the usual vocabularies, which with the
	// marks of two messages gives turnTokens.
	fillerLine = "the old road runs past the farm and down to the river "
	turnTokens = 12*8 + 12
	baseTokens = 80

	// The two facts lie side by side at the start. A server that drops old messages
	// keeps the system prompt.
	boat, dog       = "Marigold", "Pickle"
	boatAsk, dogAsk = "What is the name of my boat?", "What is the name of my dog?"

	raiseWindow = "give the model that window on the server (for Ollama, num_ctx in its Modelfile, or OLLAMA_CONTEXT_LENGTH), or lower --context"
)

var fillerTurn = []model.Message{model.User(strings.Repeat(fillerLine, 8)), model.Assistant("OK.")}

// cutProbe sends conversations of a chosen length.
type cutProbe struct {
	model  model.Model
	window int
}

func (p cutProbe) send(ctx context.Context, turns int, question string) (model.Message, error) {
	return ask(ctx, p.model, model.Request{
		System:    model.Text("The name of the user's boat is " + boat + ". Answer briefly."),
		Before:    []model.Message{model.User("The name of my dog is " + dog + "."), model.Assistant("OK.")},
		Messages:  slices.Repeat(fillerTurn, turns),
		After:     []model.Message{model.User(question)},
		MaxTokens: min(max(p.window/12, shortReply/2), 1024),
	})
}

// probeWindow finds out whether a prompt that nearly fills the window arrives whole.
func (e *exam) probeWindow(ctx context.Context, m model.Model, window int, local bool) Check {
	// Two short prompts show how the server counts, and whether the model can answer.
	p := cutProbe{m, window}
	bare, err := p.send(ctx, 0, dogAsk)
	if err != nil {
		return failure(err)
	}
	base, perTurn, counted := baseTokens, turnTokens, false
	if tokensOf(bare) > 0 {
		longer, err := p.send(ctx, 1, dogAsk)
		if err != nil {
			return failure(err)
		}
		if growth := tokensOf(longer) - tokensOf(bare); growth >= turnTokens/2 {
			base, perTurn, counted = tokensOf(bare), growth, true
		}
	}
	turns := max(int(fill*float64(window))-base, 0) / perTurn
	sent := base + turns*perTurn

	reply, err := p.send(ctx, turns, dogAsk)
	read := tokensOf(reply)
	if cut, ok := errors.AsType[*model.CutError](err); ok {
		read, counted, err = cut.Read, true, nil
	}
	switch _, refused := errors.AsType[*model.OverflowError](err); {
	case refused:
		return failed("the server refused a prompt of about %d tokens, so its window is less than %d", sent, window).so(raiseWindow)
	case err != nil:
		return failure(err)
	case counted && float64(read) < (1-slack)*float64(sent):
		return failed("the server cut a prompt of %d tokens to %d, and answered all the same", sent, read).so(raiseWindow)
	case counted:
		return passed("the server read all of a prompt of %d tokens, for a window of %d", read, window)
	case recalls(reply, dog):
		return passed("the model recalled the start of a prompt of about %d tokens, for a window of %d", sent, window)
	}
	if held := e.windowBehind(ctx, local); held > 0 && held < sent {
		return failed("a prompt of about %d tokens lost its start: this machine's Ollama runs %s with a window of %d, not %d", sent, e.name, held, window).so(raiseWindow)
	}
	return p.weigh(ctx, recalls(bare, dog), turns, sent)
}

// weigh tells a cut from a weak model, after the start of a long prompt was forgotten.
func (p cutProbe) weigh(ctx context.Context, recallsShort bool, turns, sent int) Check {
	unsure := fmt.Sprintf("check that the server gives the model %d tokens (for Ollama, see `ollama ps`)", p.window)
	if !recallsShort {
		return warned("cannot tell whether prompts are cut: the server reports no usage, and the model cannot recall even a short one").so("%s", unsure)
	}
	reply, err := p.send(ctx, turns, boatAsk)
	switch {
	case err != nil:
		return failure(err)
	case recalls(reply, boat):
		return failed("in a prompt of about %d tokens the model recalled the system prompt but not the message after it, so old messages are dropped", sent).so(raiseWindow)
	}
	return warned("the model forgot the start of a prompt of about %d tokens: it was cut, or the model is weak at that length", sent).so("%s", unsure)
}

// windowBehind returns the window with which this machine's Ollama has the model
// loaded, if a local OllaBridge is what was probed. Otherwise it returns zero.
func (e *exam) windowBehind(ctx context.Context, local bool) int {
	if s, err := findServer(""); err == nil && e.provider == "ollabridge" && local && s.local {
		if m, _ := s.loaded(ctx, e.name); m != nil {
			return m.ContextLength
		}
	}
	return 0
}

func tokensOf(reply model.Message) int {
	if reply.Usage == nil {
		return 0
	}
	return reply.Usage.InputTokens
}

func recalls(reply model.Message, fact string) bool {
	return strings.Contains(strings.ToLower(reply.Thinking()+reply.Text()), strings.ToLower(fact))
}
