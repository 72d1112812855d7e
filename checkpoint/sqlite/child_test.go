//go:build cgo && unix

package sqlite_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

const childVariable = "DEEPSTEP_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		serve(os.Args[1], os.Args[2])
		return
	}
	goleak.VerifyTestMain(m)
}

// child is this test binary in another process, which obeys one order a line.
type child struct {
	t       *testing.T
	cmd     *exec.Cmd
	orders  io.WriteCloser
	replies *bufio.Scanner
}

// spawn starts a child for the file at path. A zero lease means the default.
func spawn(t *testing.T, path string, lease time.Duration) *child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], path, lease.String())
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=halt_on_error=1")
	cmd.Stderr = os.Stderr
	orders, err := cmd.StdinPipe()
	require.NoError(t, err)
	replies, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	return &child{t, cmd, orders, bufio.NewScanner(replies)}
}

func (c *child) send(order string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.orders, order)
	require.NoError(c.t, err)
}

func (c *child) reply() string {
	c.t.Helper()
	require.True(c.t, c.replies.Scan(), "the child has exited")
	return c.replies.Text()
}

func (c *child) ask(order string) string {
	c.t.Helper()
	c.send(order)
	return c.reply()
}

func (c *child) do(orders ...string) {
	c.t.Helper()
	for _, order := range orders {
		require.Equal(c.t, "ok", c.ask(order), order)
	}
}

func (c *child) signal(sig syscall.Signal) {
	c.t.Helper()
	require.NoError(c.t, c.cmd.Process.Signal(sig))
}

// servant is the child's side.
type servant struct {
	path   string
	length time.Duration
	db     *sqlite.DB
	lease  checkpoint.Lease
	seq    int64
}

func serve(path, lease string) {
	s := servant{path: path}
	s.length, _ = time.ParseDuration(lease)
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		verb, arg, _ := strings.Cut(orders.Text(), " ")
		switch err := s.obey(context.Background(), verb, arg); {
		case err == nil:
			fmt.Println("ok")
		case errors.Is(err, sqlite.ErrDiskFull):
			fmt.Println("full:", err)
		default:
			fmt.Printf("%T: %v\n", err, err)
		}
	}
}

func (s *servant) obey(ctx context.Context, verb, arg string) (err error) {
	switch verb {
	case "open":
		if s.db, err = sqlite.Open(s.path, sqlite.Config{}); err == nil && s.length > 0 {
			s.db.SetLeaseLength(s.length)
		}
	case "close":
		err = s.db.Close()
	case "acquire":
		s.lease, err = s.db.Acquire(ctx, arg)
	case "commit":
		err = s.commit(ctx)
	case "release":
		err = s.lease.Release(ctx, checkpoint.Status(arg))
	case "commit-forever": // and report each commit
		for err = s.commit(ctx); err == nil; err = s.commit(ctx) {
			fmt.Println(s.seq)
		}
	case "flood":
		err = s.flood(ctx, arg)
	case "limit-disk":
		err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20})
	default:
		err = errors.New("unknown order")
	}
	return err
}

func (s *servant) commit(ctx context.Context) error {
	if err := s.lease.Commit(ctx, record("", s.seq+1, 3000)); err != nil {
		return err
	}
	s.seq++
	return nil
}

const (
	floodThreads = 4
	floodTime    = 3 * time.Second
)

// flood writes several threads flat out, which leaves no pause between
// transactions. Each thread's metadata ends with its number of commits.
func (s *servant) flood(ctx context.Context, prefix string) error {
	var wg sync.WaitGroup
	errs := make([]error, floodThreads)
	end := time.Now().Add(floodTime)
	for i := range errs {
		wg.Go(func() {
			lease, err := s.db.Acquire(ctx, fmt.Sprint(prefix, i))
			var seq int64
			for err == nil && time.Now().Before(end) {
				seq++
				err = lease.Commit(ctx, record("", seq, 100))
			}
			if errs[i] = err; err == nil {
				done := checkpoint.Batch{Metadata: map[string]any{"commits": seq}}
				errs[i] = errors.Join(lease.Commit(ctx, done), lease.Release(ctx, checkpoint.Idle))
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
