package compact

import "github.com/deepstep-go/deepstep/model"

// Cursor lets a middleware look at each message once, though every request holds them
// all. It relies on requests being read-only: two lists that start at one address
// differ only in length.
type Cursor struct {
	first *model.Message
	seen  int
}

// Advance returns how many of the messages, from the start, the last call had too.
func (c *Cursor) Advance(messages []model.Message) (seen int) {
	if len(messages) == 0 {
		*c = Cursor{}
		return 0
	}
	if c.first == &messages[0] && c.seen <= len(messages) {
		seen = c.seen
	}
	*c = Cursor{first: &messages[0], seen: len(messages)}
	return seen
}
