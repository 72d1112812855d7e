package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

var (
	errTruncated = errors.New("stored data is cut short")
	errTooDeep   = fmt.Errorf("nested more than %d levels deep, or cyclic; flatten it or refer to its parts by id", maxDepth)
	errTooSparse = errors.New("takes too much memory for its stored size; hold large, mostly empty structs by pointer")
)

// maxSteps keeps the path into a cyclic value readable.
const maxSteps = 24

// pathError gathers its path as it returns through the containers, so that
// success pays nothing for it.
type pathError struct {
	steps []string // innermost first
	err   error
}

func (e *pathError) Unwrap() error { return e.err }

func (e *pathError) Error() string {
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > maxSteps {
		steps = append(steps[:maxSteps], "...")
	}
	return strings.Join(steps, "") + ": " + e.err.Error()
}

// at puts step at the front of the path of err.
func at(step string, err error) error {
	e, ok := err.(*pathError) //nolint:errorlint // A wrapped one is a marshaler's own.
	if !ok {
		e = &pathError{err: err}
	}
	e.steps = append(e.steps, step)
	return e
}

func atIndex(i int, err error) error { return at("["+strconv.Itoa(i)+"]", err) }

func atKey(key string, err error) error { return at(fmt.Sprintf("[%.100q]", key), err) }

// rooted completes the path of err with the name of the outermost type.
func rooted(t reflect.Type, err error) error {
	name, _, _ := strings.Cut(t.Name(), "[")
	if name == "" {
		name = "value"
	}
	return at(name, err)
}

func mismatch(t token, v reflect.Value) error {
	return fmt.Errorf("stored %s does not fit %s", t.kind, v.Type())
}
