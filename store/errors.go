package store

import "errors"

// ErrInvalid matches the error for a namespace, key, value or query that a store
// refuses, as opposed to a failure of its backend or embedder.
var ErrInvalid = errors.New("the store refuses the request")

// invalid matches ErrInvalid, in the words of the error that it holds.
type invalid struct{ error }

func (invalid) Is(target error) bool { return target == ErrInvalid }
func (e invalid) Unwrap() error      { return e.error }
