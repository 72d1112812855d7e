package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// Why a program was stopped.
var (
	ErrTimeout = errors.New("it ran out of time")
	ErrCrashed = errors.New("the engine died")
)

// setupTimeout limits starting the engine, and saving the variables. Neither is the
// program's own time.
const setupTimeout = 20 * time.Second

// Process is a running program. It is for one goroutine.
type Process struct {
	cmd  *exec.Cmd
	kill context.CancelFunc
	in   *json.Encoder
	out  *json.Decoder
	// left is how much longer the program may compute.
	left    time.Duration
	console strings.Builder
}

// Start starts a program that may compute for timeout in all, not counting the time
// that it waits for results. The caller must call Close.
func Start(ctx context.Context, program Program, timeout time.Duration) (*Process, error) {
	self := "/proc/self/exe" // still this build if the file has been replaced
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	ctx, kill := context.WithCancel(ctx)
	p := &Process{cmd: exec.CommandContext(ctx, self), kill: kill, left: timeout}
	if err := p.start(program); err != nil {
		p.Close()
		return nil, fmt.Errorf("start the JavaScript engine, which is a copy of this process: %w", err)
	}
	return p, nil
}

func (p *Process) start(program Program) error {
	p.cmd.Env = append(os.Environ(), engineVariable+"=1")
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(setupTimeout, p.kill).Stop()
	p.in = json.NewEncoder(stdin)
	if err := p.in.Encode(program); err != nil {
		return err
	}
	out := bufio.NewReader(stdout)
	p.out = json.NewDecoder(out)
	for line := ""; !strings.HasSuffix(line, ready); {
		if line, err = out.ReadString('\n'); errors.Is(err, io.EOF) {
			return ErrCrashed
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Close ends the process and waits for it. It may be called again.
func (p *Process) Close() {
	p.kill()
	_ = p.cmd.Wait() // it has been killed, or never started
}

// Console returns what the program has printed.
func (p *Process) Console() string { return p.console.String() }

// Advance hands the program a result, unless that is nil as it is at first, and lets
// it run until it waits for another or ends. Each call that it makes goes to called,
// whose error stops it.
func (p *Process) Advance(result *Result, called func(Call) error) (*Ending, error) {
	began, alarm := time.Now(), time.AfterFunc(p.left, p.kill)
	ending, err := p.advance(result, called)
	if !alarm.Stop() {
		return nil, ErrTimeout
	}
	p.left -= time.Since(began)
	if ending != nil {
		p.readVariables(ending)
	}
	return ending, err
}

func (p *Process) advance(result *Result, called func(Call) error) (*Ending, error) {
	if result != nil && p.in.Encode(result) != nil {
		return nil, ErrCrashed
	}
	for {
		var m message
		if p.out.Decode(&m) != nil {
			return nil, ErrCrashed
		}
		switch {
		case m.Log != nil:
			p.console.WriteString(*m.Log)
		case m.Call != nil:
			if err := called(*m.Call); err != nil {
				return nil, err
			}
		default:
			return m.End, nil
		}
	}
}

// readVariables has a deadline too, since looking at a proxy runs the program's code.
func (p *Process) readVariables(ending *Ending) {
	defer time.AfterFunc(setupTimeout, p.kill).Stop()
	var m message
	if p.out.Decode(&m) == nil && m.End != nil {
		ending.Saved, ending.Variables, ending.Lost = m.End.Saved, m.End.Variables, m.End.Lost
	}
}
