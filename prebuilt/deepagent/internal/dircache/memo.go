package dircache

import (
	"context"
	"sync"
)

type memoKey struct{}

func withMemo(ctx context.Context) context.Context {
	if ctx.Value(memoKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, memoKey{}, new(sync.Map))
}

// Memo returns the value that the backend owner keeps for the length of the
// search in ctx, or nil outside a search. The value starts as T's zero.
func Memo[T any](ctx context.Context, owner any) *T {
	memos, ok := ctx.Value(memoKey{}).(*sync.Map)
	if !ok {
		return nil
	}
	memo, _ := memos.LoadOrStore(owner, new(T))
	return memo.(*T)
}
