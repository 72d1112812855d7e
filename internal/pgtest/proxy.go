package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy stands between a client and a database, to lose a connection at a chosen moment.
type Proxy struct {
	// Address replaces the database's.
	Address string
	cutAt   atomic.Pointer[string]
}

// NewProxy starts a proxy, which ends with the test once its clients have closed.
func NewProxy(t testing.TB, database string) *Proxy {
	address, err := url.Parse(database)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{Address: address.String()}
	var relays sync.WaitGroup
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			relays.Go(func() { p.relay(client, server) })
			relays.Go(func() { p.relay(server, client) })
		}
	})
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		relays.Wait()
	})
	return p
}

// CutAt closes the next connection that carries text either way, before passing that on.
func (p *Proxy) CutAt(text string) { p.cutAt.Store(&text) }

// HasCut reports whether that has happened.
func (p *Proxy) HasCut() bool { return p.cutAt.Load() == nil }

func (p *Proxy) relay(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if text := p.cutAt.Load(); err != nil || (text != nil && bytes.Contains(buffer[:n], []byte(*text)) && p.cutAt.CompareAndSwap(text, nil)) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
