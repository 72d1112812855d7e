package graph

import "runtime/debug"

// protect calls fn, and turns a panic into an error.
func protect[T any](fn func() (T, error)) (result T, err error) {
	defer catch(&err)
	return fn()
}

func catch(err *error) {
	if value := recover(); value != nil {
		*err = panicError(value)
	}
}

func panicError(value any) error { return &PanicError{Value: value, Stack: debug.Stack()} }
