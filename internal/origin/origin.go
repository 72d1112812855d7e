// Package origin lets a package that builds graphs attach to a graph's Config what it made
// the graph from, without adding to that type's API.
package origin

// Tag is embedded in the Config.
type Tag struct{ from any }

func (t *Tag) tag() *Tag { return t }

type tagged interface{ tag() *Tag }

// Set attaches from to a Config.
func Set(config tagged, from any) { config.tag().from = from }

// Of returns what is attached, or nil.
func Of(config tagged) any { return config.tag().from }
