// Package structured makes an agent end its run with a value of a Go type, or one
// that fits a JSON Schema.
//
// An [Output] is a middleware, best listed first. It asks each model in the way that
// the model supports, checks the answer, repairs the slips that package tool
// repairs, and asks again if it does not fit.
package structured

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

// Response is the channel that holds the checked answer. Each run starts with it empty.
var Response = state.Value[json.RawMessage]("structured_response", state.NoInput)

// ErrNoResponse means that a run has no answer to read.
var ErrNoResponse = errors.New("the run has no structured response: it is paused, or a limit, a hook or a tool ended it before the model answered")

// Strategy says how a model is asked for the answer.
type Strategy string

// The strategies. The zero Strategy chooses for each call, from the model's Info.
const (
	// ByProvider sends the schema as the request's Format. A model that cannot call
	// tools in such a request gets the Format once it has stopped calling them.
	ByProvider Strategy = "provider"
	// ByTool offers a tool that takes the answer as its arguments.
	ByTool Strategy = "tool"
)

// Config tunes an Output. The zero Config is ready to use.
type Config struct {
	// Name and Description are those of the answer's tool. The default Name is that
	// of the type, or the schema's title, or "final_answer". OneOf takes both from
	// each field's tags instead.
	Name, Description string
	// Refine edits the schema inferred from the type, as tool.Refine does.
	Refine   func(*jsonschema.Schema)
	Strategy Strategy
	// MaxRetries is how often the model is asked again after an answer that does
	// not fit. The default is 2; a negative value means never.
	MaxRetries int
	// Feedback, unless nil, words what the model is told of such an answer, or
	// fails the run at once by returning false.
	Feedback func(problem error) (text string, retry bool)
	// Acknowledgement replaces the result of an accepted call of the answer's tool.
	Acknowledgement string
}

// Error means that the model gave no answer that fits. Resuming the thread asks it again.
type Error struct {
	// Attempts counts the answers that were refused.
	Attempts int
	// Reply is the last of them, and Problem says what was wrong with it.
	Reply   model.Message
	Problem error
}

func (e *Error) Error() string {
	return fmt.Sprintf("the model's answer does not fit the schema, at attempt %d (%v): raise MaxRetries, simplify the schema or use a stronger model", e.Attempts, e.Problem)
}

func (e *Error) Unwrap() error { return e.Problem }

// Retryable tells retry policies that the model has already been asked again.
func (*Error) Retryable() bool { return false }

// Output is the middleware that makes an agent answer with a T. It is safe for
// concurrent use.
type Output[T any] struct{ middleware }

// For returns an Output for a type that JSON can be decoded into. Struct tags mean
// what they do in tool.New, and the same types are refused.
func For[T any](config Config) *Output[T] {
	s, err := shapeOfType(reflect.TypeFor[T](), config)
	return &Output[T]{newMiddleware(s, config, err)}
}

// OneOf returns an Output whose answer is one of several variants. T is a struct of
// pointers, and exactly one of them is set. A field's json tag names its variant,
// and its jsonschema tag tells the model when to choose it.
func OneOf[T any](config Config) *Output[T] {
	s, err := shapeOfUnion(reflect.TypeFor[T](), config)
	return &Output[T]{newMiddleware(s, config, err)}
}

// FromSchema returns an Output for a schema that is known only at run time. It may
// describe any JSON value; otherwise the rules are those of tool.FromSchema.
func FromSchema(schema json.RawMessage, config Config) *Output[json.RawMessage] {
	s, err := shapeOfSchema(schema, config)
	return &Output[json.RawMessage]{newMiddleware(s, config, err)}
}

// Err returns what is wrong with the type, the schema or the Config, or nil. An
// agent refuses to be built with such an Output.
func (o *Output[T]) Err() error { return o.Validate(nil) }

// From returns the answer in the Values of a result or a snapshot, or ErrNoResponse.
func (o *Output[T]) From(values state.Values) (answer T, err error) {
	raw, err := Response.From(values)
	if err != nil {
		return answer, err
	}
	if len(raw) == 0 {
		return answer, ErrNoResponse
	}
	if err := jsonio.DecodeExact(raw, &answer); err != nil {
		return answer, fmt.Errorf("the structured response is not a %v: %w", reflect.TypeFor[T](), err)
	}
	return answer, nil
}
