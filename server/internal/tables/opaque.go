package tables

// Opaque is Tables as users see it. It has no exported method, so Tables can change.
type Opaque interface{ open() Tables }

type opaque struct{ tables Tables }

func (o opaque) open() Tables { return o.tables }

// Hide returns t for users to pass on.
func Hide(t Tables) Opaque { return opaque{t} }

// Of returns what Hide was given.
func Of(o Opaque) Tables { return o.open() }
