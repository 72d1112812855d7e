package tavily_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
	"github.com/deepstep-go/deepstep/tool/tavily"
)

func Example() {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results": [{"title": "Tides", "url": "https://example.com/tides", "content": "The moon pulls the sea."}]}`)
	}))
	defer mock.Close()
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("web_search", map[string]string{"query": "cause of tides"})),
		model.Assistant("The moon."),
	)

	search, err := tavily.New(tavily.Config{APIKey: "tvly-example", BaseURL: mock.URL})
	if err != nil {
		log.Panic(err)
	}
	agent, err := react.New(react.Config{Model: scripted, Tools: []*tool.Tool{search}})
	if err != nil {
		log.Panic(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("What causes tides?"))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.State.Messages[2].Text())
	// Output:
	// 1. Tides
	// https://example.com/tides
	// The moon pulls the sea.
}
