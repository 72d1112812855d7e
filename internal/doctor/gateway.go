package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/provider"
)

// examineGateway examines any provider but Ollama.
func (e *exam) examineGateway(ctx context.Context) {
	// With no declared window, the provider refuses nothing before the server sees it.
	wire := &tap{}
	m, err := provider.Open(e.Model, provider.Config{BaseURL: e.BaseURL, HTTPClient: &http.Client{Transport: wire}})
	var info model.Info
	if err == nil {
		info, err = within(ctx, lookLimit, m.Describe)
	}
	// Many gateways show their list to anyone, so only a reply proves the key.
	var replied error
	if err == nil {
		e.await("model")
		_, replied = ask(ctx, m, model.Request{Messages: []model.Message{model.User("Say OK.")}, MaxTokens: shortReply})
	}
	if !e.checkAccess(wire, cmp.Or(err, replied)) {
		return
	}

	window := cmp.Or(e.Window, info.Window)
	switch {
	case window == 0:
		e.add("window", failed("the server does not say how many tokens %s can hold", e.name).so("declare that with --context"))
	case info.Window > 0 && window > info.Window:
		window = info.Window
		e.add("window", failed("%d tokens are more than the %d that the server gives %s", e.Window, window, e.name).so("use --context %d or less", window))
	case e.Window == 0 && !isLoopback(wire.address.Hostname()):
		e.add("window", warned("%d tokens, by the server's word; a prompt that long may cost money, so none was sent", window).so("to send one, pass --context %d", window))
	default:
		e.await("window")
		e.add("window", e.probeWindow(ctx, m, window, isLoopback(wire.address.Hostname())))
	}
	e.await("tools")
	e.add("tools", probeTools(ctx, m, true))
	if window > 0 {
		e.examineAgent(ctx, window)
	}
}

// checkAccess puts err under the check that it belongs to.
func (e *exam) checkAccess(wire *tap, err error) bool {
	badKey := errors.Is(err, model.ErrBadKey)
	switch {
	case badKey && wire.address == nil:
		return e.add("key", failure(err))
	case err != nil && (!wire.answered || errors.Is(err, model.ErrUnreachable)):
		return e.add("server", failure(err))
	}
	e.add("server", passed("%s answers at %s", e.provider, wire.address))
	switch {
	case badKey:
		return e.add("key", failure(err))
	case wire.keyed:
		e.add("key", passed("the key is accepted"))
	default:
		e.add("key", passed("none is set, and none is asked for"))
	}

	switch listed := slices.ContainsFunc(wire.models, func(id string) bool { return sameModel(id, e.name) }); {
	case err != nil && !listed && wire.models != nil:
		return e.add("model", failed("%s is not in the server's list (%s), and a request for it failed: %s", e.name, some(wire.models), failure(err).Detail).
			so("choose a listed model with --model, or add this one to the server"))
	case err != nil:
		return e.add("model", failure(err))
	case listed:
		return e.add("model", passed("%s is in the server's list, and answers", e.name))
	case wire.models == nil:
		return e.add("model", warned("%s answers, but the server has no list of models", e.name).so("check that the name is right, since some servers answer to any"))
	}
	return e.add("model", warned("%s answers, but is not in the server's list (%s)", e.name, some(wire.models)).so("check that the name is right, since some servers answer to any"))
}

// maxList is above the size of any server's list of models.
const maxList = 32 << 20

// tap notes what the provider's requests show, so that its rules for addresses and
// keys are not repeated here. It serves one request at a time.
type tap struct {
	// address is that of the first request, without path or credentials.
	address         *url.URL
	keyed, answered bool
	// models is nil unless the server has described some.
	models []string
}

func (t *tap) RoundTrip(req *http.Request) (*http.Response, error) {
	t.address = cmp.Or(t.address, &url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host})
	t.keyed = req.Header.Get("Authorization")+req.Header.Get("X-Api-Key") != ""
	resp, err := http.DefaultTransport.RoundTrip(req)
	if t.answered = t.answered || err == nil; err != nil || resp.StatusCode != http.StatusOK || !strings.Contains(req.URL.Path, "/models") {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxList))
	if err != nil {
		return nil, err
	}
	type entry struct{ ID string }
	var page struct {
		entry // OpenAI and Anthropic are asked for the one model
		Data  []entry
	}
	if json.Unmarshal(body, &page) == nil && (page.Data != nil || page.ID != "") {
		t.models = []string{}
		for _, m := range append(page.Data, page.entry) {
			if m.ID != "" {
				t.models = append(t.models, m.ID)
			}
		}
	}
	copied := *resp
	copied.Body = io.NopCloser(bytes.NewReader(body))
	return &copied, nil
}

const shortReply = 64

func ask(ctx context.Context, m model.Model, req model.Request) (model.Message, error) {
	return within(ctx, probeLimit, func(ctx context.Context) (model.Message, error) { return model.Chat(ctx, m, req) })
}
