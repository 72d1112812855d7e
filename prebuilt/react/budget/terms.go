package budget

import (
	"context"
	"time"
)

// terms wait in a context for the next run to take them up.
type terms struct {
	limits []Limits
	raised Limits
}

type termsKey struct{}

func termsOf(ctx context.Context) terms {
	t, _ := ctx.Value(termsKey{}).(terms)
	return t
}

// merge joins two sets of limits field by field.
func (l Limits) merge(other Limits, pick func(a, b int64) int64) Limits {
	count := func(a, b int) int { return int(pick(int64(a), int64(b))) }
	return Limits{
		Tokens: count(l.Tokens, other.Tokens), ModelCalls: count(l.ModelCalls, other.ModelCalls),
		ToolCalls: count(l.ToolCalls, other.ToolCalls), Time: time.Duration(pick(int64(l.Time), int64(other.Time))),
	}
}

func lower(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func higher(a, b int64) int64 { return max(a, b) }

// raised keeps the absence of a limit.
func raised(limit, to int64) int64 {
	if limit == 0 {
		return 0
	}
	return max(limit, to)
}
