package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Listen opens a TCP address, such as "localhost:2024". It refuses one that other
// machines can reach, unless the server has a key or an authenticator.
func (s *Server) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the address %q is not valid (%w): give a host and a port, such as localhost:2024", address, err)
	}
	if err := s.checkAddress(resolved); err != nil {
		return nil, err
	}
	return net.Listen("tcp", resolved.String())
}

func (s *Server) checkAddress(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && s.router.Guard.Open() {
		return fmt.Errorf("other machines could reach %s, and the server admits anybody: listen on localhost, or set DEEPSTEP_API_KEY", address)
	}
	return nil
}

// Serve starts the server and answers on listener until ctx ends. Then it shuts down,
// giving runs Limits.Drain to finish, and closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.checkAddress(listener.Addr()); err != nil {
		return err
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	front := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.service.Logger.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.limits.Drain)
	defer cancel()
	err = errors.Join(err, s.Shutdown(draining))
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if front.Shutdown(closing) != nil {
		_ = front.Close() // only clients that have stopped reading are left
	}
	return err
}
