package routing

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// leastWindow is the smallest that summarization can work in.
const leastWindow = 512

// Pressure is what the caller asks of the local models while something else needs the
// machine. The zero value asks nothing. Calls that have started finish as they are.
type Pressure struct {
	// Wait holds every call until the pressure changes.
	Wait bool
	// MaxConcurrency, unless zero, is the most calls at once.
	MaxConcurrency int
	// Small sends every call to the small model.
	Small bool
	// Window, unless zero, is the most tokens in a context. Ollama reloads the model
	// each time this changes.
	Window int
}

// SetPressure replaces the pressure. It may be called at any time, from any goroutine.
func (r *Router) SetPressure(p Pressure) error {
	switch {
	case p.MaxConcurrency < 0:
		return errors.New("routing: Pressure.MaxConcurrency is negative: use zero for no limit, or Wait for no calls")
	case p.Window != 0 && p.Window < leastWindow:
		return fmt.Errorf("routing: Pressure.Window is %d: use at least %d tokens", p.Window, leastWindow)
	case p.Small && r.config.Small == nil:
		return errors.New("routing: Pressure.Small needs a small model: set Config.Small")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pressure = p
	r.wake()
	return nil
}

// WindowNow returns the window that a request must fit at present, or zero for the one
// that Describe reports. Summarization asks it before each turn.
func (r *Router) WindowNow() int {
	r.mu.Lock()
	p := r.pressure
	r.mu.Unlock()
	if p.Small || r.resting() {
		return least(p.Window, int(r.smallWindow.Load()))
	}
	return p.Window
}

func (r *Router) rest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restUntil = time.Now().Add(r.config.Cooldown)
}

func (r *Router) resting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.restUntil)
}

// enter waits until a call may start, and returns the pressure that it starts under.
func (r *Router) enter(ctx context.Context) (Pressure, error) {
	for waited := false; ; waited = true {
		r.mu.Lock()
		p, changed := r.pressure, r.changed
		free := !p.Wait && (p.MaxConcurrency == 0 || r.running < p.MaxConcurrency)
		if free {
			r.running++
		}
		r.mu.Unlock()
		if free {
			return p, nil
		}
		if !waited {
			note(ctx, "wait", nil)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return p, ctx.Err()
		}
	}
}

func (r *Router) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	r.wake()
}

func (r *Router) wake() {
	close(r.changed)
	r.changed = make(chan struct{})
}
