package shell

import (
	"context"
	"sync"
)

type activity int

const (
	fileCall activity = iota
	running
)

// turns lets any number of commands or of file calls run, but not both kinds at
// once. Otherwise a command could point a link at a hidden file between the check
// of a path and its use. A nil *turns lets everything run.
type turns struct {
	mu      sync.Mutex
	current activity
	active  int
	idle    chan struct{} // closed when active returns to zero
}

func (t *turns) enter(ctx context.Context, kind activity) error {
	if t == nil {
		return nil
	}
	for {
		t.mu.Lock()
		if t.active == 0 {
			t.current, t.idle = kind, make(chan struct{})
		}
		admitted, idle := t.current == kind, t.idle
		if admitted {
			t.active++
		}
		t.mu.Unlock()
		if admitted {
			return nil
		}
		select {
		case <-idle:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *turns) leave() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.active--; t.active == 0 {
		close(t.idle)
	}
}
