package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

// listing returns a server that lists whatever it is given, and answers any call with
// its own name and that of the tool.
func listing(t *testing.T, name, cursor string, tools ...*sdk.Tool) mcp.Server {
	s := newServer(nil)
	s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			switch method {
			case "tools/list":
				return &sdk.ListToolsResult{Tools: tools, NextCursor: cursor}, nil
			case "tools/call":
				return textResult(name + " " + req.(*sdk.CallToolRequest).Params.Name), nil
			}
			return next(ctx, method, req)
		}
	})
	config := serve(t, handler(s, nil))
	config.Name = name
	return config
}

func named(names ...string) (tools []*sdk.Tool) {
	for _, name := range names {
		tools = append(tools, &sdk.Tool{Name: name})
	}
	return tools
}

func TestPagingAndSelection(t *testing.T) {
	t.Parallel()
	s := newServer(&sdk.ServerOptions{PageSize: 1})
	addText(s, "zip", func(context.Context) string { return "" })
	config := serve(t, handler(s, nil))
	client := connect(t, config)
	assert.Equal(t, []string{"s_echo", "s_hang", "s_zip"}, names(client.ToolsOf("s")))
	assert.Empty(t, client.ToolsOf("other"))
	assert.Equal(t, "Repeats.", client.Tools()[0].Spec().Description)

	config.Tools = []string{"zip"}
	assert.Equal(t, []string{"s_zip"}, names(connect(t, config).Tools()))
	config.Tools = []string{"zap"}
	_, err := mcp.Connect(t.Context(), config)
	require.ErrorContains(t, err, `tools names "zap", which it does not have: choose from ["echo" "hang" "zip"]`)

	_, err = mcp.Connect(t.Context(), listing(t, "s", "again", slices.Repeat(named("a"), 100)...))
	assert.ErrorContains(t, err, "does not end within 1000")
}

func TestNamesAreValidDistinctAndStable(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 70)
	a, ab := listing(t, "a", "", named("b_c", "read file", "x.y", "x/y", long+"1", long+"2", "搜索", "查找")...), listing(t, "a b", "", named("c")...)
	answers := func(client *mcp.Client) map[string]string {
		assert.Empty(t, client.Problems())
		answers := map[string]string{}
		for _, name := range names(client.Tools()) {
			assert.Regexp(t, `^[\w-]{1,64}$`, name)
			answers[mustCall(t, client, name, `{}`)] = name
		}
		return answers
	}
	first := answers(connect(t, a, ab))
	assert.Len(t, first, 9, "each name reaches its own tool")
	assert.Equal(t, "a_read_file", first["a read file"])
	assert.Equal(t, first, answers(connect(t, ab, a)))
}

func TestUnusableToolIsReportedAndTheRestWork(t *testing.T) {
	t.Parallel()
	with := func(name, schema string) *sdk.Tool {
		return &sdk.Tool{Name: name, InputSchema: json.RawMessage(schema)}
	}
	empty := serve(t, handler(sdk.NewServer(&sdk.Implementation{Name: "test"}, nil), nil))
	empty.Name = "empty"
	client := connect(t, empty, listing(t, "s", "",
		with("good", `{}`), with("good", `{}`), with("list", `{"type":"array"}`),
		with("ref", `{"properties":{"a":{"$ref":"other.json"}}}`),
		with("header", `{"type":"object","properties":{"a":{"type":"object","x-mcp-header":"A"}}}`)))

	require.Equal(t, []string{"s_good"}, names(client.Tools()))
	assert.JSONEq(t, `{"type":"object","properties":{}}`, string(client.Tools()[0].Spec().Parameters))
	assert.Equal(t, "s good", mustCall(t, client, "s_good", `{}`))
	want := []string{`"empty": it has no tools`, `"header": .*x-mcp-header`, `"good": .*same name`, `"list": unusable schema`, `"ref": unusable schema`}
	require.Len(t, client.Problems(), len(want))
	for i, problem := range client.Problems() {
		assert.Regexp(t, want[i], problem.String())
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	data := []byte{0xff, 0}
	media := func(kind model.BlockType, mimeType string) model.Block {
		return model.Block{Type: kind, Data: data, MIMEType: mimeType}
	}
	cases := []struct {
		result string
		want   model.Content
	}{
		{`{"content":[]}`, model.Text("The tool ran, and returned nothing.")},
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"},{"type":"image","mimeType":"image/png","data":"/wA="},{"type":"audio","mimeType":"audio/wav","data":"/wA="}]}`,
			append(model.Text("a\nb"), media(model.BlockImage, "image/png"), media(model.BlockAudio, "audio/wav"))},
		{`{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}`, model.Text("<svg/>")},
		{`{"content":[{"type":"resource_link","uri":"a://b","name":"B","description":"About B."}]}`, model.Text("Link to a://b (B). About B.")},
		{`{"content":[{"type":"resource","resource":{"uri":"a://b","text":"Body."}}]}`, model.Text("Resource a://b:\nBody.")},
		{`{"content":[{"type":"resource","resource":{"uri":"a://b","mimeType":"application/pdf","blob":"/wA="}}]}`,
			append(model.Text("Resource a://b:"), media(model.BlockFile, "application/pdf"))},
		{`{"content":[{"type":"resource","resource":{"uri":"a://b","mimeType":"application/gzip","blob":"/wA="}}]}`,
			model.Text("Resource a://b:\n[2 bytes of type \"application/gzip\", which cannot be shown.]")},
		{`{"content":[{"type":"text","text":"Done."}],"structuredContent":null}`, model.Text("Done.")},
		{`{"content":[],"structuredContent":{"id":9007199254740993}}`, model.Text(`{"id":9007199254740993}`)},
		{`{"content":[],"structuredContent":{"result":"<1>"}}`, model.Text(`{"result":"<1>"}`)},
		{`{"content":[{"type":"text","text":"Found 2."}],"structuredContent":{"ids":[1,2]}}`, model.Text("Found 2.\n{\"ids\":[1,2]}")},
		{`{"content":[{"type":"text","text":"{\"b\": 1, \"a\": 2}"}],"structuredContent":{"a":2,"b":1}}`, model.Text(`{"b": 1, "a": 2}`)},
		{`{"content":[{"type":"text","text":"Once."}],"structuredContent":{"content":"Once."}}`, model.Text("Once.")},
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"2"}],"structuredContent":{"result":["a",2]}}`, model.Text("a\n2")},
		{`{"content":[{"type":"text","text":"Found it."}],"structuredContent":{"result":{"id":7}}}`, model.Text("Found it.\n{\"result\":{\"id\":7}}")},
	}
	s := newServer(nil)
	add(s, "return", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		result := &sdk.CallToolResult{}
		return result, json.Unmarshal(req.Params.Arguments, result)
	})
	client := connect(t, serve(t, handler(s, nil)))
	for _, c := range cases {
		content, err := call(t.Context(), client, "s_return", c.result)
		require.NoError(t, err)
		assert.Equal(t, c.want, content)
	}
	_, err := call(t.Context(), client, "s_return", `{"isError":true,"content":[{"type":"text","text":"No such city."}]}`)
	assert.EqualError(t, err, "No such city.")
}

func TestServerFromYAML(t *testing.T) {
	t.Parallel()
	var server mcp.Server
	decoder := yaml.NewDecoder(strings.NewReader(
		"{name: db, command: serve, args: [--port, 80], dir: /srv, env: {DEBUG: 1}, url: u, headers: {A: b}, tools: [query], timeout: 30s, start_timeout: 2m}"))
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&server))
	assert.Equal(t, mcp.Server{
		Name: "db", Command: "serve", Args: []string{"--port", "80"}, Dir: "/srv", Env: map[string]string{"DEBUG": "1"},
		URL: "u", Headers: map[string]string{"A": "b"}, Tools: []string{"query"}, Timeout: 30 * time.Second, StartTimeout: 2 * time.Minute,
	}, server)
}

func TestConfigIsCheckedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	const never = "no-such-program"
	for want, text := range map[string]string{
		"name is empty":         `{command: %s}`,
		"either command or url": `{name: s, command: %s, url: u}`,
		"go with a command":     `{name: s, url: u, args: [%s]}`,
		"headers go with a url": `{name: s, command: %s, headers: {A: b}}`,
		"is negative":           `{name: s, command: %s, timeout: -1s}`,
		"url is not valid":      `{name: s, url: %s/secret}`,
		"not a bare name":       `{name: s, command: %s, env: {KEY=secret}}`,
		"NOT_SET is not set":    `{name: s, command: %s, env: {KEY: "${NOT_SET}"}}`,
		"two servers":           `{name: first, command: %s}`,
	} {
		var server mcp.Server
		require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, text, never), &server))
		_, err := mcp.Connect(t.Context(), mcp.Server{Name: "first", Command: never}, server)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
