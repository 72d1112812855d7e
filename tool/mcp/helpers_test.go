package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
	"github.com/deepstep-go/deepstep/tool/mcp"
)

const roleVariable = "MCP_TEST_ROLE"

// TestMain also plays the servers that run as children.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		goleak.VerifyTestMain(m)
	case "server":
		_ = childServer().Run(context.Background(), &sdk.StdioTransport{})
		if path := os.Getenv("FAREWELL"); path != "" {
			_ = os.WriteFile(path, nil, 0o600)
		}
	case "mute":
		time.Sleep(time.Minute)
	case "chatty":
		fmt.Println("Listening...")
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 9000), "bad key", os.Getenv("KEY"))
		os.Exit(3)
	}
}

// child describes this program as a server in the given role.
func child(role string) mcp.Server {
	return mcp.Server{Name: "s", Command: os.Args[0], Env: map[string]string{roleVariable: role, "GORACE": "atexit_sleep_ms=0"}}
}

func childServer() *sdk.Server {
	s := newServer(nil)
	addText(s, "pid", func(context.Context) string { return fmt.Sprint(os.Getpid()) })
	addText(s, "env", func(context.Context) string { return strings.Join(os.Environ(), "\n") })
	addText(s, "dir", func(context.Context) string { dir, _ := os.Getwd(); return dir })
	addText(s, "crash", func(context.Context) string { panic("out of cheese") })
	addText(s, "spawn", func(context.Context) string {
		signal.Ignore(syscall.SIGTERM) // the grandchild inherits this
		grandchild := exec.Command("sleep", "60")
		if err := grandchild.Start(); err != nil {
			return err.Error()
		}
		return fmt.Sprint(grandchild.Process.Pid)
	})
	return s
}

// newServer has the tools echo, and hang, which waits until it is cancelled.
func newServer(options *sdk.ServerOptions) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, options)
	type args struct {
		Text  string `json:"text"`
		Times int    `json:"times,omitempty"`
	}
	sdk.AddTool(s, &sdk.Tool{Name: "echo", Description: "Repeats."}, func(_ context.Context, _ *sdk.CallToolRequest, in args) (*sdk.CallToolResult, any, error) {
		return textResult(strings.Repeat(in.Text, max(in.Times, 1))), nil, nil
	})
	addText(s, "hang", func(ctx context.Context) string { <-ctx.Done(); return "cancelled" })
	return s
}

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func add(s *sdk.Server, name string, handle sdk.ToolHandler) {
	s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
}

func addText(s *sdk.Server, name string, text func(context.Context) string) {
	add(s, name, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return textResult(text(ctx)), nil
	})
}

func handler(s *sdk.Server, options *sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, options)
}

// serve puts h on loopback.
func serve(t *testing.T, h http.Handler) mcp.Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return mcp.Server{Name: "s", URL: server.URL}
}

func connect(t *testing.T, servers ...mcp.Server) *mcp.Client {
	t.Helper()
	client, err := mcp.Connect(t.Context(), servers...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func names(tools []*tool.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Name())
	}
	return names
}

func call(ctx context.Context, client *mcp.Client, name, args string) (model.Content, error) {
	for _, t := range client.Tools() {
		if t.Name() == name {
			return t.Call(ctx, model.ToolCall{Name: name, Args: json.RawMessage(args)})
		}
	}
	return nil, fmt.Errorf("the test wants %s, but there are only %s", name, names(client.Tools()))
}

func mustCall(t *testing.T, client *mcp.Client, name, args string) string {
	t.Helper()
	content, err := call(t.Context(), client, name, args)
	require.NoError(t, err)
	return model.Message{Content: content}.Text()
}
