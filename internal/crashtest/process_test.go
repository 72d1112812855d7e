//go:build cgo && unix

package crashtest

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
)

// trial is one thread in a file, which child processes run before a judge.
type trial struct {
	*judge
	database string
}

func newTrial(t *testing.T, w workload) *trial {
	return &trial{newJudge(t, w), filepath.Join(t.TempDir(), "threads.db")}
}

// beside returns a trial with a judge of its own, in the same file.
func (tr *trial) beside(thread string, w workload) *trial {
	other := &trial{newJudge(tr.t, w), tr.database}
	other.thread = thread
	return other
}

// run lets a child carry out its orders, and returns its report.
func (tr *trial) run(o orders) string {
	p := tr.spawn(o)
	report := p.end()
	tr.hear(p.events())
	return report
}

// hold starts a child and returns once it waits to make its nth commit.
func (tr *trial) hold(o orders, nth int) *process {
	o.HoldAt, o.HoldCount = event{Kind: entered, Name: "Commit"}, int64(nth)
	p := tr.spawn(o)
	require.Equal(tr.t, holding, p.report())
	return p
}

// finish has a new process finish the thread, and checks the outcome.
func (tr *trial) finish() {
	require.Equal(tr.t, succeeded, tr.run(orders{}))
	tr.acquit(tr.copy())
}

// copy opens a copy of the database and has SQLite check it. Opening the file
// itself would repair it, which is the next child's job.
func (tr *trial) copy() *sqlite.DB {
	path := filepath.Join(tr.t.TempDir(), "copy.db")
	for _, suffix := range []string{"", "-wal", "-journal"} {
		data, err := os.ReadFile(tr.database + suffix)
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(tr.t, err)
			require.NoError(tr.t, os.WriteFile(path+suffix, data, 0o600))
		}
	}
	db := open(tr.t, path)
	raw, err := sql.Open("sqlite3", path)
	require.NoError(tr.t, err)
	var verdict string
	require.NoError(tr.t, errors.Join(raw.QueryRow("PRAGMA integrity_check").Scan(&verdict), raw.Close()))
	require.Equal(tr.t, "ok", verdict)
	return db
}

func open(t *testing.T, path string) *sqlite.DB {
	db, err := sqlite.Open(path, sqlite.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// process is the parent's end of a child.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	input   io.WriteCloser
	reports *bufio.Scanner
	trace   string
}

func (tr *trial) spawn(o orders) *process {
	t := tr.t
	o.Workload, o.Database, o.Thread, o.Trace = tr.workload, tr.database, tr.thread, filepath.Join(t.TempDir(), "trace")
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), ordersVariable+"="+asJSON(t, o), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	return &process{t, cmd, input, bufio.NewScanner(output), o.Trace}
}

// report waits for the child's next line. It is empty if the child has died.
func (p *process) report() string {
	p.reports.Scan()
	return p.reports.Text()
}

// proceed ends a hold.
func (p *process) proceed() {
	_, err := fmt.Fprintln(p.input)
	require.NoError(p.t, err)
}

const killed = "killed"

// end lets the child run to its end, and returns its last report or killed.
func (p *process) end() string {
	require.NoError(p.t, p.input.Close())
	report := p.report()
	err := p.cmd.Wait()
	if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL && (report == "" || report == succeeded) {
		return killed
	}
	require.NoError(p.t, err, report)
	return report
}

func (p *process) signal(sig syscall.Signal) { require.NoError(p.t, p.cmd.Process.Signal(sig)) }

// freeze returns once all of the child's threads have stopped.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	var err error = syscall.EINTR
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	}
	require.NoError(p.t, err)
	require.False(p.t, status.Exited(), "the child has exited")
}

// events returns the child's trace, less a last line that a signal has cut short.
func (p *process) events() (events []event) {
	data, err := os.ReadFile(p.trace)
	require.NoError(p.t, err)
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var e event
		require.NoError(p.t, json.Unmarshal(line, &e))
		events = append(events, e)
	}
	return events
}
