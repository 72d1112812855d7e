package jobs

// Opaque is a Dispatcher as users see it. It has no exported method, so Dispatcher can change.
type Opaque interface{ open() Dispatcher }

type opaque struct{ dispatcher Dispatcher }

func (o opaque) open() Dispatcher { return o.dispatcher }

// Hide returns d for users to pass on.
func Hide(d Dispatcher) Opaque { return opaque{d} }

// Of returns what Hide was given.
func Of(o Opaque) Dispatcher { return o.open() }
