package web

import (
	"fmt"
	"net/http"
)

// Error is a failure that the client is told of, with its status.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that is wrong in itself.
func Invalid(format string, args ...any) error {
	return Errorf(http.StatusUnprocessableEntity, format, args...)
}

// NotFound reports a thing that does not exist, or that belongs to someone else.
func NotFound(kind, id string) error {
	return Errorf(http.StatusNotFound, "there is no %s %.100q: check the id", kind, id)
}

// Conflict refuses a request that does not fit the present state.
func Conflict(format string, args ...any) error { return Errorf(http.StatusConflict, format, args...) }

// Overloaded refuses a request that may work later.
func Overloaded(format string, args ...any) error {
	return Errorf(http.StatusTooManyRequests, format, args...)
}
