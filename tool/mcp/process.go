package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// inherited are the variables that programs need in order to run, and that hold no secret.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// process is a link to a child, which leads a process group of its own.
type process struct {
	stdin     io.WriteCloser
	stdout    *os.File
	terminate context.CancelFunc
	exited    chan struct{}
	// These two may be read once exited is closed.
	stderr tail
	status int
}

func startProcess(config Server) (link, error) {
	ctx, terminate := context.WithCancel(context.Background())
	p := &process{terminate: terminate, exited: make(chan struct{})}
	cmd := exec.CommandContext(ctx, config.Command, config.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = config.Dir, environment(config.Env), &p.stderr, grace
	killGroup := leadGroup(cmd)
	if err := p.start(cmd); err != nil {
		terminate()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%w: check command and dir, and put any arguments in args", err)
		}
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the status says it
		killGroup()
		p.status = cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) start(cmd *exec.Cmd) (err error) {
	// Not StdoutPipe, which Wait would close with the last answer still unread.
	var childEnd *os.File
	if p.stdout, childEnd, err = os.Pipe(); err != nil {
		return err
	}
	defer childEnd.Close()
	cmd.Stdout = childEnd
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = p.stdout.Close()
	}
	return err
}

func environment(given map[string]string) []string {
	env := []string{} // nil would mean all of ours
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range given {
		env = append(env, name+"="+value)
	}
	return env
}

func (p *process) transport() sdk.Transport {
	// Its output stays open while it shuts down, so that writing there cannot kill it.
	return &sdk.IOTransport{Reader: io.NopCloser(p.stdout), Writer: p.stdin, MaxLineLength: maxMessage}
}

func (p *process) abort() {
	p.terminate()
	<-p.exited
	_ = p.stdout.Close()
}

func (p *process) abandon() { p.abort() }

func (p *process) finish() {
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	p.abort()
}

func (p *process) lastWords() string {
	<-p.exited
	words := strings.TrimSpace(string(p.stderr))
	if p.status > 0 {
		words = strings.TrimSpace(fmt.Sprintf("%s\nIt exited with status %d", words, p.status))
	}
	return words
}

// tail keeps the end of what is written. That is far more than an error shows, so
// that a secret in the part shown is whole, and can be found.
type tail []byte

const tailSize = 16 << 10

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-tailSize, 0):]
	return len(data), nil
}
