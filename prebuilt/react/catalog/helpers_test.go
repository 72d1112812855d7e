package catalog_test

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// records returns the submatches of each line of a file in testdata that matches.
func records(file, pattern string) [][]string {
	text, err := os.ReadFile("testdata/" + file)
	if err != nil {
		panic(err)
	}
	return regexp.MustCompile(`(?m)^`+pattern+`\r?$`).FindAllStringSubmatch(string(text), -1)
}

// fiveHundred returns the tools of testdata, each of which answers "ran" and its name.
var fiveHundred = sync.OnceValue(func() (groups []catalog.Group) {
	for _, r := range records("tools.txt", `(# )?(\w+)(?:\((.*)\))?: (.*?)`) {
		if r[1] != "" {
			groups = append(groups, catalog.Group{Name: r[2], Description: r[4]})
			continue
		}
		group, properties := &groups[len(groups)-1], map[string]any{}
		for name := range strings.FieldsSeq(r[3]) {
			properties[name] = map[string]string{"type": "string"}
		}
		schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties})
		spec := model.ToolSpec{Name: group.Name + "_" + r[2], Description: r[4], Parameters: schema}
		group.Tools = append(group.Tools, tool.FromSchema(spec, func(context.Context, json.RawMessage) (model.Content, error) {
			return model.Text("ran " + spec.Name), nil
		}))
	}
	return groups
})

// middleware returns a catalogue, of fiveHundred unless config has groups.
func middleware(t testing.TB, config catalog.Config) []react.Middleware {
	t.Helper()
	if config.Groups == nil {
		config.Groups = fiveHundred()
	}
	m := catalog.Middleware(config)
	return []react.Middleware{m}
}

func search(query string) model.ToolCall {
	return modeltest.Call("search_tools", map[string]string{"query": query})
}

func call(name string) model.ToolCall { return modeltest.Call(name, nil) }

// calling returns a model that makes each call in a turn of its own.
func calling(calls ...model.ToolCall) *modeltest.Model {
	var replies []model.Message
	for _, c := range calls {
		replies = append(replies, model.Assistant("", c))
	}
	return modeltest.Script(append(replies, model.Assistant("done"))...)
}

// results makes the calls in turn, and returns what the model is told.
func results(t testing.TB, config catalog.Config, calls ...model.ToolCall) []string {
	t.Helper()
	agent := agenttest.New(t, react.Config{Model: calling(calls...), Middleware: middleware(t, config)})
	return agenttest.Results(agenttest.Run(t, agent).State.Messages)
}

var listItem = regexp.MustCompile(`(?m)(?:^|: )- (\w+)`)

// listed returns the names in a result of search_tools.
func listed(result string) (names []string) {
	for _, match := range listItem.FindAllStringSubmatch(result, -1) {
		names = append(names, match[1])
	}
	return names
}

// offered returns the tools of each of m's requests.
func offered(m *modeltest.Model) (turns []string) {
	for _, req := range m.Requests() {
		turns = append(turns, agenttest.ToolNames(req))
	}
	return turns
}
