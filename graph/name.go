package graph

// Name returns the graph's Config.Name.
func (a *App[S]) Name() string { return a.program.config.Name }
