//go:build cgo && unix

package crashtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

const ordersVariable = "DEEPSTEP_CRASHTEST_ORDERS"

// orders tell a child process what to do. By default it finishes the thread,
// waiting for it to be free.
type orders struct {
	Workload                workload
	Database, Thread, Trace string

	// Input makes it start one run with that input, and not wait if the thread is busy.
	Input string
	// Hasty makes it give up if the thread is busy.
	Hasty bool
	// OneCall makes it stop after the next call.
	OneCall bool

	// At the HoldCount'th event like HoldAt, it reports holding, and the goroutine
	// that logged the event waits for a byte of input.
	HoldAt    event
	HoldCount int64
	// It is killed KillDelay after its KillAt'th event.
	KillAt    int64
	KillDelay time.Duration

	LockTimeout time.Duration
	LimitFiles  bool
}

// fileLimit leaves room for a few commits.
const fileLimit = 160 << 10

// What a child reports, one to a line. Any other error is reported as its text.
const (
	holding   = "holding"
	succeeded = "succeeded"
	busy      = "busy"
	leaseLost = "lease lost"
	locked    = "locked"
	diskFull  = "disk full"
)

func describe(err error) string {
	switch {
	case err == nil:
		return succeeded
	case errors.As(err, new(*checkpoint.BusyError)):
		return busy
	case errors.As(err, new(*checkpoint.LeaseLostError)):
		return leaseLost
	case errors.Is(err, sqlite.ErrLocked):
		return locked
	case errors.Is(err, sqlite.ErrDiskFull):
		return diskFull
	}
	return fmt.Sprintf("%q", err)
}

// child is the test binary in the role of an application.
type child struct {
	orders
	events, matches atomic.Int64

	mu    sync.Mutex
	trace *os.File
}

func serve(encoded string) {
	var c child
	err := json.Unmarshal([]byte(encoded), &c.orders)
	if err == nil {
		c.trace, err = os.Create(c.Trace)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(describe(c.run(context.Background())))
	// Staying until dismissed lets the parent signal it without a race.
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (c *child) run(ctx context.Context) (err error) {
	c.log(event{Kind: entered, Name: "Open"})
	db, err := sqlite.Open(c.Database, sqlite.Config{LockTimeout: c.LockTimeout})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if c.LimitFiles {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: fileLimit, Max: fileLimit}); err != nil {
			return err
		}
	}
	d, err := newDriver(c.Workload, tap{db, c.around}, c.Thread, c.log)
	switch {
	case err != nil:
		return err
	case c.Input != "":
		return d.start(ctx, c.Input)
	case c.OneCall:
		_, err := d.advance(ctx)
		return err
	}
	return d.finish(ctx)
}

func (c *child) around(method string, call func() error) error {
	c.log(event{Kind: entered, Name: method})
	err := call()
	for c.Input == "" && !c.Hasty && describe(err) == busy {
		time.Sleep(200 * time.Millisecond)
		err = call()
	}
	if err == nil {
		c.log(event{Kind: left, Name: method})
	}
	return err
}

// log writes without a buffer, so that the trace outlives a kill.
func (c *child) log(e event) {
	c.mu.Lock()
	err := json.NewEncoder(c.trace).Encode(e)
	c.mu.Unlock()
	if err != nil {
		log.Fatal(err)
	}
	if c.events.Add(1) == c.KillAt {
		go die(time.Now().Add(c.KillDelay))
		runtime.Gosched()
	}
	if e.Kind == c.HoldAt.Kind && e.Name == c.HoldAt.Name && c.matches.Add(1) == c.HoldCount {
		fmt.Println(holding)
		_, _ = os.Stdin.Read(make([]byte, 1))
	}
}

// die sends this process SIGKILL. On a busy machine the parent's would come too
// late, and a timer is too coarse to land inside a commit.
func die(at time.Time) {
	for time.Now().Before(at) {
		runtime.Gosched()
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
		log.Fatal(err)
	}
}
