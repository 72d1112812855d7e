//go:build unix

package main

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const question = "Allow it?"

// terminal is a process on a pseudo-terminal, with a person at its keyboard.
type terminal struct {
	*process
	keyboard *os.File

	mu sync.Mutex
	// unread is the output since the last text that was awaited.
	unread string
}

func (w *world) terminal(args ...string) *terminal {
	p := w.command(args...)
	file, device, err := pty.Open()
	require.NoError(w.t, err)
	// The device stays open, since a read that meets its closing can miss the last output.
	w.t.Cleanup(func() { _, _ = device.Close(), file.Close() })
	require.NoError(w.t, pty.Setsize(file, &pty.Winsize{Rows: 24, Cols: 80}))
	p.Stdin, p.Stdout, p.Stderr, p.SysProcAttr = device, device, device, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(w.t, p.Start())
	term := &terminal{process: p, keyboard: file}
	go func() { _, _ = file.WriteTo(term) }()
	return term
}

func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.unread += string(output)
	return len(output), nil
}

// await waits for text to appear, and returns what came before it.
func (term *terminal) await(text string) (before string) {
	term.t.Helper()
	require.EventuallyWithT(term.t, func(t *assert.CollectT) {
		term.mu.Lock()
		defer term.mu.Unlock()
		require.Contains(t, term.unread, text)
		before, term.unread, _ = strings.Cut(term.unread, text)
	}, 20*time.Second, 5*time.Millisecond)
	return before
}

// reply presses keys once prompt has appeared.
func (term *terminal) reply(prompt, keys string) {
	term.t.Helper()
	term.await(prompt)
	_, err := term.keyboard.WriteString(keys)
	require.NoError(term.t, err)
}

var twoWrites = script{"write": {calls(write("/a", "\x1b[2Jone"), write("/b", "two")), {text: "All done."}}}

func TestTerminalAsksAboutEachCall(t *testing.T) {
	w := newWorld(t, twoWrites)
	term := w.terminal("run", "--dir", w.project, "--approve", "write_file", "write")
	assert.NotContains(t, term.await(`content: "\x1b[2Jone"`), "\x1b[2J")
	term.reply(question, "\r")
	term.reply(question, "Y\r")
	term.await(`file_path: "/b"`)
	term.reply(question, "n\r")
	term.reply("why", "Not that one\r")
	term.await("✗ write_file")
	term.await("All done.")
	term.exits(0)
	assert.Equal(t, []string{"\x1b[2Jone", "(missing)"}, []string{w.file("a"), w.file("b")})
}

func TestLeavingThePromptDecidesNothing(t *testing.T) {
	w := newWorld(t, twoWrites)
	w.run(3, "run", "--thread", "t", "--dir", w.project, "--approve", "write_file", "write")
	for _, key := range []string{"\x03", "\x04"} { // Ctrl-C, Ctrl-D
		term := w.terminal("resume", "t")
		term.reply(question, "y\r")
		term.reply(question, key)
		term.await("deepstep resume t --decision approve")
		term.exits(3)
		assert.Equal(t, "(missing)", w.file("a"))
	}
}

func TestLateDecisionIsNotUsed(t *testing.T) {
	w := newWorld(t, report)
	term := w.terminal("run", "--thread", "t", "--dir", w.project, "--approve", "write_file", "again")
	term.await(question)
	w.run(0, "resume", "t", "--decision", "reject")
	term.reply("decide later", "y\r")
	term.await("your decision was not used")
	term.exits(1)
	assert.Equal(t, "(missing)", w.file("again.txt"))
}

func TestTypingAheadApprovesNothing(t *testing.T) {
	typed := make(chan struct{})
	w := newWorld(t, script{"write": {{calls: []object{write("/a", "one"), write("/b", "two")}, after: typed}, {text: "All done."}}})
	term := w.terminal("run", "--dir", w.project, "--approve", "write_file", "write")
	term.reply("Thread", "y\ry\ryes")
	term.await("yes") // the echo
	close(typed)
	term.reply(question, "\r") // would end the unfinished line
	term.reply(question, "n\r")
	term.reply("why", "\ry\r") // nor does an answer carry over to the next call
	term.reply(question, "n\r")
	term.reply("why", "\r")
	term.await("All done.")
	term.exits(0)
	assert.Equal(t, []string{"(missing)", "(missing)"}, []string{w.file("a"), w.file("b")})
}
