package web

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// pipes is a listener without a network, so that a test's clock can be a fake one.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return nil }
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// call sends the start of a request to a route, and returns the connection.
func call(t *testing.T, headers string, handle func(*Request) (any, error)) *bufio.Reader {
	router := &Router{MaxBody: 100, MaxStreams: 1, Logger: slog.New(slog.DiscardHandler), Explain: func(err error) error { return err }, Stopped: context.Background()}
	router.Mount([]Route{{Pattern: "POST /route", Resource: Runs, Waits: true, Handle: handle}})
	listener, server := make(pipes), &http.Server{Handler: router, ReadHeaderTimeout: time.Second}
	go func() { _ = server.Serve(listener) }()
	near, far := net.Pipe()
	t.Cleanup(func() {
		require.NoError(t, server.Close())
		time.Sleep(time.Second) // net/http lingers before it closes a connection
	})
	listener <- far
	_, err := io.WriteString(near, "POST /route HTTP/1.1\r\nHost: localhost\r\n"+headers+"\r\n")
	require.NoError(t, err)
	return bufio.NewReader(near)
}

func answerOf(t *testing.T, conn *bufio.Reader) (status int, body string) {
	response, err := http.ReadResponse(conn, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestABodyThatDoesNotArriveIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		status, _ := answerOf(t, call(t, "Content-Length: 10\r\n", nil))
		require.Equal(t, http.StatusBadRequest, status)
		require.Equal(t, patience, time.Since(began))
	})
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, failed := time.Now(), make(chan error, 1)
		call(t, "", func(r *Request) (any, error) {
			failed <- r.Stream().Idle()
			return Sent, nil
		})
		require.Error(t, <-failed)
		require.Equal(t, patience, time.Since(began))
	})
}

func TestALongWaitIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, body := answerOf(t, call(t, "", func(r *Request) (any, error) {
			return r.Await(func() (any, error) {
				time.Sleep(9*heartbeat + time.Second)
				return true, r.Context().Err()
			})
		}))
		require.Equal(t, strings.Repeat("\n", 10)+"true\n", body)
	})
}

func TestASilentStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, body := answerOf(t, call(t, "", func(r *Request) (_ any, err error) {
			out := r.Stream()
			for i := 0; i < 46 && err == nil; i++ {
				err = out.Idle()
				time.Sleep(time.Second)
			}
			return Sent, out.Send("1", "a\nb", []byte("{}"))
		}))
		require.Equal(t, strings.Repeat(": heartbeat\n\n", 9)+"event: a b\nid: 1\ndata: {}\n\n", body)
	})
}
