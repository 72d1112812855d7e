package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// grace is how long a server gets to end by itself, before each use of more force.
const grace = time.Second

// link is the way to a server: a child process, or HTTP.
type link interface {
	transport() sdk.Transport
	// abort ends all traffic. A process is gone when it returns.
	abort()
	// abandon gives up on a server that has failed, and need not wait for it.
	abandon()
	// finish is abort after the session's end, which gives a process time to exit.
	finish()
	// lastWords tells what an abandoned process left behind, or what to do about an HTTP server.
	lastWords() string
}

// connection is one session.
type connection struct {
	session *sdk.ClientSession
	link    link
	listing listing
	// retire takes the connection out of use, and has it cleared away.
	retire        func()
	retired, hung atomic.Bool
}

// limit returns a context that also ends after timeout, or with the Client.
func (s *server) limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(s.lifetime, cancel)
	return ctx, func() { stop(); cancel() }
}

func (s *server) newLink() (link, error) {
	if s.URL != "" {
		return newEndpoint(s.Server), nil
	}
	return startProcess(s.Server)
}

func (s *server) dial(ctx context.Context) (*connection, error) {
	link, err := s.newLink()
	if err != nil {
		return nil, s.failure(err, "")
	}
	limited, cancel := s.limit(ctx, s.StartTimeout)
	defer cancel()
	spare := context.AfterFunc(limited, link.abort)
	conn := &connection{link: link}
	err = conn.handshake(limited)
	if inTime := spare(); inTime && err == nil {
		s.watch(conn)
		return conn, nil
	}

	switch {
	case s.lifetime.Err() != nil:
		err = errClosed
	case limited.Err() != nil:
		err = fmt.Errorf("%w in %v as it started: check that it is an MCP server, or raise start_timeout", ErrTimeout, s.StartTimeout)
	default:
		err = fmt.Errorf("connecting: %w", err)
	}
	if conn.session != nil {
		force := time.AfterFunc(grace, link.abort)
		_ = conn.session.Close() // err says more
		force.Stop()
	}
	link.abort()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, s.failure(err, link.lastWords())
}

// handshake lists the tools in every session, since the SDK takes from that list the
// arguments which go in headers.
func (c *connection) handshake(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "deepstep", Version: "1"}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{}, // the default promises roots
		Logger:       slog.New(dropLog{slog.DiscardHandler, &c.listing}),
	})
	if c.session, err = client.Connect(ctx, c.link.transport(), nil); err != nil {
		return err
	}
	return c.listing.fill(ctx, c.session)
}

// watch clears conn away once it is retired, its server ends it, or the Client closes.
func (s *server) watch(conn *connection) {
	over, end := context.WithCancel(s.lifetime)
	conn.retire = func() {
		conn.retired.Store(true)
		conn.link.abandon()
		end()
	}
	s.open.Go(func() {
		_ = conn.session.Wait() // a call that was running gets the error
		conn.retired.Store(true)
		end()
	})
	s.open.Go(func() {
		<-over.Done()
		// Close waits for the calls that are running, but the Client's end waits little.
		force := time.AfterFunc(s.Timeout+grace, conn.link.abort)
		defer force.Stop()
		defer context.AfterFunc(s.lifetime, func() { force.Reset(grace) })()
		_ = conn.session.Close() // whatever the server says, it is over
		conn.link.finish()
	})
}

// call returns as soon as ctx ends. The SDK does not, while it writes to a process
// that has stopped reading.
func (c *connection) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	type outcome struct {
		result *sdk.CallToolResult
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := c.session.CallTool(ctx, params)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
