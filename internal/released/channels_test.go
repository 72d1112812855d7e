package released

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/catalog"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// builtInChannels lists the nodes of an agent with all the middleware that has state, and
// each stored field of its channels.
func builtInChannels(t *testing.T) (lines []string) {
	var w work
	config := agentConfig(nil, &w, "1")
	config.Skills, config.Memory, config.Channels = []string{"/skills"}, []string{"/AGENTS.md"}, []state.Channel{async.Tasks}
	config.Middleware = []react.Middleware{
		middleware.TodoList(),
		middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail}),
		middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 1}),
		middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerRun: 1}),
		middleware.ToolCallLimit(middleware.ToolCallLimitConfig{PerRun: 1, Tool: "buy"}),
		middleware.LLMToolSelector(middleware.LLMToolSelectorConfig{}),
		structured.For[walk](structured.Config{}),
		rubric.Middleware(rubric.Config{Model: config.Model}),
		interpreter.Middleware(interpreter.Config{}),
		catalog.Middleware(catalog.Config{Groups: []catalog.Group{{Name: "more", Tools: []*tool.Tool{w.tool("rare")}}}}),
	}
	agent, err := graph.UntypedOf(newAgent(t, config))
	require.NoError(t, err)
	layout := agent.Layout()
	for _, node := range layout.Nodes {
		lines = append(lines, "node "+node)
	}
	for _, c := range layout.Channels {
		lines = append(lines, shape(c.Name, c.Value)...)
		if c.Update != c.Value {
			lines = append(lines, shape(c.Name+"(update)", c.Update)...)
		}
	}
	slices.Sort(lines)
	return lines
}

// shape lists the path and kind of each scalar in a type.
func shape(path string, t reflect.Type) (lines []string) {
	if t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[json.RawMessage]() {
		return []string{path + " " + map[reflect.Kind]string{reflect.Struct: "time", reflect.Slice: "JSON"}[t.Kind()]}
	}
	if get, ok := t.MethodByName("Get"); ok && strings.HasPrefix(t.Name(), "Map[") {
		return shape(path+"{}", get.Type.Out(0))
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shape(path, t.Elem())
	case reflect.Slice:
		return shape(path+"[]", t.Elem())
	case reflect.Map:
		return shape(path+"{}", t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case name == "" && field.Anonymous:
				lines = append(lines, shape(path, field.Type)...)
			case name != "-" && field.IsExported():
				lines = append(lines, shape(path+"."+cmp.Or(name, field.Name), field.Type)...)
			}
		}
		return lines
	default:
		return []string{fmt.Sprint(path, " ", t.Kind())}
	}
}

// A thread does not open if it holds a channel or a field that its graph lacks, and users
// cannot migrate the private ones.
func TestBuiltInChannelsKeepTheirNamesAndFields(t *testing.T) {
	now := builtInChannels(t)
	eachFormat(t, func(t *testing.T, f format) {
		for line := range strings.Lines(string(f.read(t, channelsFile))) {
			line = strings.TrimSpace(line)
			assert.True(t, slices.Contains(now, line), "stored threads may hold %q, which agents no longer read", line)
		}
	})
}
