// Package pgtest starts a real PostgreSQL server on loopback, for tests.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// Server is a running server with a folder of its own.
type Server struct {
	control, dir, flags string
	port                int
	// as starts a command line with the change of user that root needs.
	as        []string
	databases atomic.Int64
}

// Main is a TestMain that sets shared to a server for the tests, and checks for leaks.
func Main(m *testing.M, shared **Server) {
	// A crash of the server leaves the system's cache intact, so the tests need not wait for the disk.
	s, err := Start("--fsync=off")
	if err != nil {
		log.Fatal(err)
	}
	*shared = s
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if err := s.Close(); err != nil {
			log.Fatal(err)
		}
		os.Exit(code)
	}))
}

// Start starts an empty server, which trusts whoever connects. The flags are those of postgres.
func Start(flags ...string) (s *Server, err error) {
	s = &Server{flags: strings.Join(flags, " ")}
	if s.control, err = exec.LookPath("pg_ctl"); err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
		if len(debian) == 0 {
			return nil, errors.New("pg_ctl is not on PATH: install the PostgreSQL server")
		}
		s.control = debian[len(debian)-1]
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.port = free.Addr().(*net.TCPAddr).Port
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, errors.Join(err, free.Close())
	}
	err = errors.Join(s.leaveRoot(), s.ctl("initdb", "-o", "--auth=trust --username=test --encoding=UTF8 --no-locale --no-sync"), free.Close())
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

// leaveRoot hands the folder to an ordinary user, since PostgreSQL refuses to run as root.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	s.as = []string{"runuser", "-u", "nobody", "--"}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, err := strconv.Atoi(nobody.Uid)
	return errors.Join(err, os.Chown(s.dir, uid, -1))
}

func (s *Server) ctl(args ...string) error {
	line := append(append(s.as[:len(s.as):len(s.as)], s.control, "--silent", "--pgdata", filepath.Join(s.dir, "data")), args...)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = s.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		logged, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("pg_ctl %s: %w\n%s%s", args[0], err, out, logged)
	}
	return nil
}

// Crash ends the server without a checkpoint, so that it must recover.
func (s *Server) Crash() error { return s.ctl("stop", "--mode", "immediate") }

// Resume starts the server again, on the same port.
func (s *Server) Resume() error {
	return s.ctl("start", "--log", "log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -N 400 %s", s.port, s.flags))
}

// Close ends the server and deletes its data.
func (s *Server) Close() error { return errors.Join(s.Crash(), os.RemoveAll(s.dir)) }

func (s *Server) address(database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

// Database makes an empty database, and returns its address.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	Exec(t, s.address("postgres"), "CREATE DATABASE "+name)
	return s.address(name)
}

// Exec runs statements on a connection of their own.
func Exec(t testing.TB, address, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), sql)
	require.NoError(t, err)
}
