// Package compact holds what the two summarizing middleware share: where to cut a
// conversation, and how to turn what is cut into one message.
package compact

import (
	"fmt"
	"math"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
)

// Size is an amount of conversation, as a user sets it. A zero field is unset.
type Size struct {
	Tokens   int
	Messages int
	Fraction float64
}

// Bound is a Size for a known window. An unset field is Unbounded.
type Bound struct{ Tokens, Messages int }

// Unbounded is the value of a Bound's field that sets no limit.
const Unbounded = math.MaxInt32

// Check returns what is wrong with the setting of that name.
func (s Size) Check(name string) error {
	if s.Tokens < 0 || s.Messages < 0 {
		return fmt.Errorf("%s has a negative count: pass a positive one, or zero for none", name)
	}
	if s.Fraction >= 0 && s.Fraction <= 1 {
		return nil
	}
	return fmt.Errorf("%s.Fraction is %v: pass a share of the window from 0 to 1, such as 0.85", name, s.Fraction)
}

// In returns the tightest of the limits that s sets in a window.
func (s Size) In(window int) Bound {
	b := Bound{Tokens: Unbounded, Messages: Unbounded}
	if s.Tokens > 0 {
		b.Tokens = s.Tokens
	}
	if s.Fraction > 0 {
		b.Tokens = min(b.Tokens, int(s.Fraction*float64(window)))
	}
	if s.Messages > 0 {
		b.Messages = s.Messages
	}
	return b
}

// Reaches reports whether keeping b would at once reach the trigger again.
func (b Bound) Reaches(trigger Bound) bool {
	return b.Tokens != Unbounded && b.Tokens >= trigger.Tokens || b.Messages != Unbounded && b.Messages >= trigger.Messages
}

// Cut returns the index of the first message to keep: that of the longest suffix
// within keep, and at least one message. A suffix that starts with a result grows back
// to its call or, if it would then be over most tokens, starts at the next turn.
func Cut(messages []model.Message, keep Bound, most int) int {
	if len(messages) == 0 {
		return 0
	}
	cut := len(messages) - 1
	for size := tokens.Messages(messages[cut]); cut > 0 && len(messages)-cut < keep.Messages; cut-- {
		if size += tokens.Messages(messages[cut-1]); size > min(keep.Tokens, most) {
			break
		}
	}
	back := TurnStart(messages, cut)
	if tokens.Messages(messages[back:]...) > most {
		for next := cut; next < len(messages); next++ {
			if messages[next].Role != model.RoleTool {
				return next
			}
		}
	}
	return back
}

// TurnStart returns i, or if that message is a result, the index of its call.
func TurnStart(messages []model.Message, i int) int {
	for i > 0 && i < len(messages) && messages[i].Role == model.RoleTool {
		i--
	}
	return i
}
