package middleware_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

const address = "sales@example.com"

func TestPIIDetectors(t *testing.T) {
	// What is between « and » is to be found, and nothing else.
	marked := regexp.MustCompile("«[^»]*»")
	for kind, texts := range map[middleware.PIIKind][]string{
		middleware.PIIEmail: {"<«A.b+c@Mail.Example.ORG»>, '«büro@müller.example»'.", "to «a@example.com»です", "@here a@b pkg@1.2.30"},
		middleware.PIICreditCard: {"«4111111111111111», «4111-1111-1111-1111» or «3782 822463 10005»", "room 204 «4111 1111 1111 1111» 123",
			"«4111\u00a01111\u00a01111\u00a01111»", "4111111111111112 1700000000004 41111111111111110000"},
		middleware.PIIIP: {"«192.0.2.1»:80, «198.51.100.7».", "[«2001:DB8::1»]:80 host:«fe80::1»: refused «::ffff:192.0.2.1» «2001:db8::»",
			"999.1.1.1 1.2.3.4.5 12:30:45 std::vector x[1::2] face::add 00:00:5e:00:53:01"},
		middleware.PIIMACAddress: {"«00:00:5E:00:53:01» «00-00-5e-00-53-01» «0000.5e00.5301»", "00:00:5e:00:53"},
		middleware.PIIURL:        {"See («HTTPS://example.com/a?b=c»), «www.example.org» and «example.net/x».", "main.go and/or v1.2/3"},
	} {
		for _, text := range texts {
			clean, err := middleware.PIIConfig{Kind: kind}.Clean(strings.NewReplacer("«", "", "»", "").Replace(text))
			require.NoError(t, err)
			assert.Equal(t, marked.ReplaceAllString(text, "[REDACTED_"+strings.ToUpper(string(kind))+"]"), clean)
		}
	}
}

func TestPIIStrategies(t *testing.T) {
	clean := func(strategy middleware.PIIStrategy, spans ...[]int) (string, error) {
		return middleware.PIIConfig{Kind: "key", Strategy: strategy, Detect: func(string) [][]int { return spans }}.Clean("abc-defg!")
	}
	for strategy, want := range map[middleware.PIIStrategy]string{
		middleware.PIIRedact: "[REDACTED_KEY]-[REDACTED_KEY]!",
		middleware.PIIMask:   "***-***g!",
		middleware.PIIHash:   "<key_hash:ba7816bf>-<key_hash:4c8a4398>!",
	} {
		text, err := clean(strategy, []int{4, 7}, []int{0, 3}, []int{5, 8}, []int{9, 9})
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
	_, err := clean(middleware.PIIBlock, []int{0, 3})
	assert.Equal(t, &middleware.PIIError{Kind: "key", Count: 1}, err)
	_, err = clean("", []int{0, 99})
	assert.ErrorContains(t, err, "within the text")
}

// everything returns all that a run streams, and all that its thread then holds.
func everything(t *testing.T, agent *react.Agent, input graph.Command) (text string, failure error) {
	all := graph.Modes(stream.Messages, stream.Updates, stream.Values, stream.Debug, stream.Custom)
	record := func(v any) {
		encoded, err := json.Marshal(v)
		require.NoError(t, err)
		text += string(encoded)
	}
	for event, err := range agent.Stream(t.Context(), input, graph.Thread(at.Thread), all) {
		record(event)
		failure = err
	}
	record(at.State(t, agent))
	for snapshot, err := range agent.History(t.Context(), at.Thread) {
		require.NoError(t, err)
		record(snapshot)
	}
	return text + fmt.Sprint(failure), failure
}

func TestPIIInInput(t *testing.T) {
	scanned := map[string]int{}
	email := regexp.MustCompile(address)
	filter := middleware.PII(middleware.PIIConfig{Kind: "email", Detect: func(text string) [][]int {
		scanned[text]++
		return email.FindAllStringIndex(text, -1)
	}})
	m := modeltest.Script(model.Assistant(""), model.Assistant("", at.Text("a", address)), model.Assistant(address), model.Assistant("bye"))
	start := at.Restarts(t, withTools(m, &at.Log{}, filter))

	seen, err := everything(t, start(), at.Add(model.User("1 "+address), model.Assistant("hi"), model.User("2 "+address)))
	require.NoError(t, err)
	at.Run(t, start())

	assert.Contains(t, seen, "1 "+address, "input is saved before any hook runs, as the docs warn")
	assert.Equal(t, []string{"human: 1 [REDACTED_EMAIL]", "ai: hi", "human: 2 [REDACTED_EMAIL]"}, at.Transcript(m.Requests()[0].Messages))
	assert.Equal(t, []string{"tool: a " + address, "ai: " + address}, at.Transcript(at.LastRequest(m).Messages[4:6]), "the rest is opt-in")
	assert.Equal(t, map[string]int{"1 " + address: 1, "2 " + address: 1, "go": 1}, scanned)
}

func TestABlockedMessageDoesNotEndTheThread(t *testing.T) {
	m := modeltest.Script(model.Assistant("done"))
	start := at.Restarts(t, withTools(m, &at.Log{}, middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail, Strategy: middleware.PIIBlock})))
	var blocked *middleware.PIIError

	_, err := start().Invoke(t.Context(), react.Say(address), graph.Thread(at.Thread))
	require.ErrorAs(t, err, &blocked)
	_, err = start().Resume(t.Context(), at.Thread)
	require.ErrorAs(t, err, &blocked)
	assert.Zero(t, m.Calls())

	assert.Equal(t, []string{"human: [REDACTED_EMAIL]", "human: go", "ai: done"}, at.Transcript(at.Run(t, start()).State.Messages))
}

func TestPIIInRepliesAndResultsIsNeverSavedOrStreamed(t *testing.T) {
	thinks := model.Assistant("Mail " + address)
	thinks.Content = append(thinks.Content, model.Block{Type: model.BlockThinking, Text: address, Data: []byte("signature")})
	brokenOff := modeltest.New(func(context.Context, model.Request) (model.Message, error) {
		return model.Assistant("Mail sales@exam"), model.ErrIncomplete
	})
	leak := tool.New("leak", "", func(_ context.Context, args at.TextArgs) (string, error) {
		err := errors.New(address)
		return address, map[string]error{"error": err, "fatal": tool.Fatal(err)}[args.Text]
	})
	for name, c := range map[string]struct {
		model model.Model
		fails bool
	}{
		"a reply":        {modeltest.Script(thinks), false},
		"a broken reply": {brokenOff, true},
		"arguments":      {at.OneTurn(at.Call("leak", `{"text":"\"x\"\nsales\u0040example.com"}`)), false},
		"a result":       {at.OneTurn(at.Text("leak", "")), false},
		"an error":       {at.OneTurn(at.Text("leak", "error")), false},
		"a fatal error":  {at.OneTurn(at.Text("leak", "fatal")), true},
	} {
		for _, strategy := range []middleware.PIIStrategy{middleware.PIIRedact, middleware.PIIBlock} {
			t.Run(name+"/"+string(strategy), func(t *testing.T) {
				filter := middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail, Strategy: strategy, Output: true, ToolCalls: true, ToolResults: true})
				agent := at.New(t, react.Config{Model: c.model, Tools: []*tool.Tool{leak}, Middleware: []react.Middleware{filter}})

				seen, err := everything(t, agent, react.Say("go"))

				assert.NotContains(t, seen, "sales")
				switch {
				case c.fails:
					assert.Error(t, err)
				case strategy == middleware.PIIBlock:
					assert.ErrorAs(t, err, new(*middleware.PIIError))
				default:
					require.NoError(t, err)
					assert.Contains(t, seen, "[REDACTED_EMAIL]")
				}
			})
		}
	}
}

func TestACleanReplyIsStreamedWhole(t *testing.T) {
	filter := middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail, SkipInput: true, Output: true})
	m := modeltest.Script(model.Assistant("Mail " + address))
	agent := at.New(t, withTools(m, &at.Log{}, filter))

	events := at.Events(t, agent.Stream(t.Context(), react.Say(address), graph.Thread(at.Thread), graph.Modes(stream.Messages)))

	require.Len(t, events, 1)
	assert.Equal(t, "Mail [REDACTED_EMAIL]", events[0].Data.(model.Message).Text())
	assert.Equal(t, address, at.LastRequest(m).Messages[0].Text())
}
