package tty

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ErrInterrupted means that Ctrl-C was pressed while a line was being typed.
var ErrInterrupted = errors.New("interrupted")

const (
	ctrlC                = 3
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
)

// Editor reads lines that the user can edit. The terminal is in raw mode only
// during a read, so at other times Ctrl-C is a signal.
type Editor struct {
	in      *os.File
	out     io.Writer
	history term.History
	// pending is a read that was abandoned, since one cannot be cancelled.
	pending chan keystroke
}

type keystroke struct {
	key byte
	err error
}

// NewEditor returns an Editor for a terminal.
func NewEditor(in *os.File, out io.Writer) *Editor {
	return &Editor{in: in, out: out, history: term.NewTerminal(nil, "").History}
}

// Message reads a line, or all the lines of a paste. The arrow keys recall earlier
// ones. Ctrl-D gives io.EOF.
func (e *Editor) Message(ctx context.Context, prompt string) (string, error) {
	return e.read(ctx, prompt, "", true)
}

// Answer is Message with no history, starting from a draft. What was typed before the
// question cannot be an answer to it, and is dropped.
func (e *Editor) Answer(ctx context.Context, question, draft string) (string, error) {
	return e.read(ctx, question, draft, false)
}

func (e *Editor) read(ctx context.Context, prompt, draft string, message bool) (string, error) {
	fd := int(e.in.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }() // it fails only if the terminal has gone

	keys := &keyboard{Editor: e, Writer: e.out, ctx: ctx, draft: strings.NewReader(draft)}
	screen := term.NewTerminal(keys, prompt)
	if message {
		screen.History = e.history
	} else if err := e.discard(); err != nil {
		return "", err
	}
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = screen.SetSize(width, height) // nothing is drawn yet
	}
	if os.Getenv("TERM") != "dumb" {
		screen.SetBracketedPasteMode(true)
		defer screen.SetBracketedPasteMode(false)
	}
	for text := new(strings.Builder); ; text.WriteByte('\n') {
		line, err := screen.ReadLine()
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			_, _ = io.WriteString(e.out, "\r\n")
			return "", err
		}
		if text.WriteString(line); !keys.pasting {
			return text.String(), nil
		}
		screen.SetPrompt("  ")
	}
}

func (e *Editor) discard() error {
	if len(e.pending) > 0 {
		e.pending = nil
	}
	return discardInput(e.in.Fd())
}

// keyboard feeds one read a byte at a time, so that nothing is read ahead and lost. It
// also tells Ctrl-C from Ctrl-D, and a pasted line end from Enter.
type keyboard struct {
	*Editor
	io.Writer
	ctx     context.Context
	draft   *strings.Reader
	recent  string
	pasting bool
}

func (k *keyboard) Read(into []byte) (int, error) {
	if k.draft.Len() > 0 {
		return k.draft.Read(into)
	}
	key, err := k.next()
	if err != nil {
		return 0, err
	}
	k.recent = k.recent[max(len(k.recent)-len(pasteStart)+1, 0):] + string([]byte{key})
	switch {
	case k.recent == pasteStart || k.recent == pasteEnd:
		k.pasting = k.recent == pasteStart
	case key == ctrlC:
		return 0, ErrInterrupted
	case strings.HasSuffix(k.recent, "\r\n"):
		return 0, nil
	}
	return copy(into, []byte{key}), nil
}

func (k *keyboard) next() (byte, error) {
	if k.pending == nil {
		pending := make(chan keystroke, 1)
		k.pending = pending
		go func() {
			var key [1]byte
			_, err := io.ReadFull(k.in, key[:])
			pending <- keystroke{key[0], err}
		}()
	}
	select {
	case stroke := <-k.pending:
		k.pending = nil
		return stroke.key, stroke.err
	case <-k.ctx.Done():
		return 0, k.ctx.Err()
	}
}
