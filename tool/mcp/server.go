package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

var errClosed = errors.New("the client is closed")

// server keeps one working connection, which it replaces when that fails.
type server struct {
	Server
	secrets secrets

	// lifetime ends with the Client.
	lifetime context.Context
	end      context.CancelFunc
	// open counts the connections that have not been cleared away.
	open sync.WaitGroup

	// turn guards current. It is a channel, so that a caller can give up waiting.
	turn    chan struct{}
	current *connection
}

func newServer(config Server) (*server, error) {
	config, secrets, err := config.settle()
	if err != nil {
		return nil, err
	}
	s := &server{Server: config, secrets: secrets, turn: make(chan struct{}, 1)}
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s, nil
}

// connection returns a connection that is not known to have failed.
func (s *server) connection(ctx context.Context) (_ *connection, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.lifetime.Err() != nil {
		return nil, s.failure(errClosed, "")
	}
	if s.current == nil || s.current.retired.Load() {
		s.current, err = s.dial(ctx)
	}
	return s.current, err
}

func (s *server) close() {
	s.end()
	s.turn <- struct{}{} // after which nothing is dialled
	<-s.turn
	s.open.Wait()
}

// call runs a tool, by the server's own name for it.
func (s *server) call(ctx context.Context, name string, args json.RawMessage) (model.Content, error) {
	watched, turnedAway := watchSession(ctx)
	result, err := s.callOnce(watched, name, args)
	if err != nil && turnedAway.Load() {
		result, err = s.callOnce(ctx, name, args)
	}
	if err != nil {
		return nil, err
	}
	content := contentOf(result)
	if result.IsError {
		return nil, errors.New(s.secrets.hide(model.Message{Content: content}.Text()))
	}
	return content, nil
}

const aftermath = "; the next call starts a new session"

func (s *server) callOnce(ctx context.Context, name string, args json.RawMessage) (*sdk.CallToolResult, error) {
	conn, err := s.connection(ctx)
	if err != nil {
		return nil, err
	}
	limited, cancel := s.limit(ctx, s.Timeout)
	defer cancel()
	result, err := conn.call(limited, &sdk.CallToolParams{Name: name, Arguments: args})
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case s.lifetime.Err() != nil:
		return nil, s.failure(errClosed, "")
	case limited.Err() != nil:
		conn.hung.Store(true)
		conn.retire()
		return nil, unanswered{s.failure(fmt.Errorf("%w in %v, so it was stopped%s", ErrTimeout, s.Timeout, aftermath), conn.link.lastWords())}
	case isAnswer(err):
		return nil, s.failure(err, "")
	}
	conn.retire()
	if conn.hung.Load() {
		return nil, unanswered{s.failure(errors.New("it was stopped because another call hung"+aftermath), "")}
	}
	return nil, unanswered{s.failure(fmt.Errorf("%w%s", err, aftermath), conn.link.lastWords())}
}

// unanswered is the failure of a call that was sent.
type unanswered struct{ error }

func (e unanswered) Unwrap() []error { return []error{e.error, tool.ErrOutcomeUnknown} }

// codeRejected is the SDK's mark on a failure of HTTP itself.
const codeRejected = -32005

// isAnswer reports whether err is a server's own, from a session that still works.
func isAnswer(err error) bool {
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !errors.Is(err, &jsonrpc.Error{Code: codeRejected})
}

// maxLastWords is how much of a program's error output a failure quotes, in characters.
const maxLastWords = 600

// failure words err with no secret. Its cause may hold one, so it is not wrapped.
func (s *server) failure(err error, lastWords string) error {
	text := fmt.Sprintf("MCP server %q: %s", s.Name, s.secrets.hide(err.Error()))
	if s.Command != "" && !isAnswer(err) && strings.Contains(text, "invalid character") { // the SDK drops the error's type
		text += "\nIt wrote something other than MCP to its standard output; logs belong on standard error."
	}
	if words := []rune(s.secrets.hide(lastWords)); len(words) > 0 {
		text += "\n" + string(words[max(len(words)-maxLastWords, 0):])
	}
	if errors.Is(err, ErrTimeout) {
		return timeoutError(text)
	}
	return errors.New(text)
}

type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (timeoutError) Unwrap() error   { return ErrTimeout }
