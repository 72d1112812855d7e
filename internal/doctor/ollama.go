package doctor

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/ollama/ollama/api"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/ollama"
)

func (e *exam) examineOllama(ctx context.Context) {
	gpus, check := findGPUs(ctx)
	e.add("gpu", check)

	s, check := reach(ctx, e.BaseURL)
	if !e.add("server", check) {
		return
	}
	shown, weights, check := e.findModel(ctx, s)
	if !e.add("model", check) {
		return
	}
	m, window, check := e.openOllama(ctx, int(shape(shown.ModelInfo).number("context_length")))
	if e.add("window", check); m == nil {
		return
	}
	_, held := s.loaded(ctx, e.name)
	e.add("memory", demand{shape: shown.ModelInfo, weights: weights, window: window, held: held, remote: !s.local}.check(gpus))

	if len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "tools") {
		e.add("tools", failed("%s cannot take tools", e.name).so("choose a model that can, such as qwen3:8b"))
	} else {
		e.await("tools")
		e.add("tools", probeTools(ctx, m, false))
		e.add("offload", e.checkOffload(ctx, s, gpus, window))
	}
	e.examineAgent(ctx, window)
}

func reach(ctx context.Context, baseURL string) (*server, Check) {
	s, err := findServer(baseURL)
	if err != nil {
		return nil, failure(err)
	}
	version, err := s.greet(ctx)
	if err != nil {
		return nil, failure(err)
	}
	return s, passed("Ollama %s at %s", version, s.address)
}

func (e *exam) findModel(ctx context.Context, s *server) (_ *api.ShowResponse, weights int64, _ Check) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	var names []string
	if list, err := s.List(ctx); err == nil {
		for _, m := range list.Models {
			if names = append(names, m.Name); sameModel(m.Name, e.name) {
				weights = m.Size
			}
		}
	}
	// Only the verbose answer has the lists of a model whose layers differ.
	shown, err := s.Show(ctx, &api.ShowRequest{Model: e.name, Verbose: true})
	switch status, _ := errors.AsType[api.StatusError](err); {
	case status.StatusCode == http.StatusNotFound:
		return nil, 0, failed("%s is not pulled; the server has %s", e.name, some(names)).so("run `deepstep pull %s`", e.name)
	case err != nil:
		return nil, 0, failed("the server cannot show %s (%s)", e.name, reason(err)).so("check the name, or pull the model again")
	}
	return shown, weights, passed("%s is pulled (%s parameters, %s)", e.name, shown.Details.ParameterSize, shown.Details.QuantizationLevel)
}

// openOllama goes on with the trained length if the window is over it.
func (e *exam) openOllama(ctx context.Context, trained int) (_ model.Model, window int, _ Check) {
	if window = e.Window; trained > 0 {
		window = min(window, trained)
	} else if window == 0 {
		return nil, 0, failed("the server does not say how many tokens %s can hold", e.name).so("give that with --context")
	}
	m, err := ollama.New(e.name, ollama.Config{BaseURL: e.BaseURL, Window: window})
	if err != nil {
		return nil, 0, failure(err)
	}
	info, err := within(ctx, lookLimit, m.Describe)
	switch {
	case err != nil:
		return nil, 0, failure(err)
	case trained == 0:
		return m, window, warned("%d tokens, but the server does not say what %s was trained for", window, e.name).so("look that up, since Ollama lowers a larger window without a word")
	case e.Window > trained:
		return m, window, failed("%d tokens are more than the %d that %s was trained for, which the checks below use", e.Window, trained, e.name).so("use --context %d or less", trained)
	}
	return m, info.Window, passed("%d tokens, within the %d that it was trained for", info.Window, trained)
}

func (e *exam) checkOffload(ctx context.Context, s *server, gpus vram, window int) Check {
	m, _ := s.loaded(ctx, e.name)
	switch {
	case m == nil || m.Size == 0:
		return warned("the server does not list %s as loaded", e.name).so("run `ollama ps` while the agent works")
	case m.ContextLength > 0 && m.ContextLength < window:
		return warned("it is loaded with a window of %d tokens, not %d", m.ContextLength, window).so("give every program that uses it the same window, or each switch loads it again")
	case m.SizeVRAM >= m.Size:
		return passed("100%% of %s is on the GPU", size(m.Size))
	case m.SizeVRAM > 0:
		return warned("%d%% of %s is on the GPU, and the rest slows every token", 100*m.SizeVRAM/m.Size, size(m.Size)).
			so("lower --context, close other programs on the GPU, or choose a smaller model")
	case gpus.cards > 0 && s.local:
		return warned("0%% of %s is on the GPU, although there is one", size(m.Size)).so("restart Ollama and read its log; in Docker, pass --gpus all")
	}
	return warned("0%% of %s is on a GPU, so it runs on the CPU", size(m.Size)).so("expect slow turns, or use a machine with a GPU")
}
