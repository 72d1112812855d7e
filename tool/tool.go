// Package tool turns Go functions into tools that a model can call.
//
// New infers a tool's JSON Schema from its argument struct; FromSchema takes a
// schema as it is. Either way, the function runs only with arguments that fit.
//
// # Arguments
//
// Small models get arguments slightly wrong. Where the meaning is plain, they are
// repaired, at any depth:
//
//   - No arguments, or null, mean {}.
//   - Extra arguments are ignored, unless the tool has [RefuseExtra].
//   - A key in the wrong letter case stands for the right one, if that is absent.
//   - Null for an optional argument means absent, unless its schema lists null.
//   - An absent argument takes its schema's default.
//   - "4" and 4.0 pass as the integer 4, and "true" as a boolean.
//   - An array or object sent as a string of JSON is decoded.
//
// The text of a string argument is never changed, and integers stay exact.
// Anything else gives an *ArgumentError, and so do arguments larger than 16 MiB
// or nested more than 64 levels deep.
//
// # Actions
//
// A tool that acts on another system should say what may be done when a call is cut
// short: see [Contract], [Idempotent], [AtMostOnce] and [Postcondition].
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
)

// Tool is a function that a model can call. It never changes once made, and is
// safe for concurrent use if its function is.
type Tool struct {
	name, description string
	schema            *schema.Schema
	options
	err error

	// decode turns checked arguments into the input of run: a pointer to the type
	// that the function takes.
	decode func(json.RawMessage) (any, error)
	run    func(context.Context, any) (model.Content, error)
}

// New returns a tool that calls fn. Its name is 1 to 64 letters, digits,
// underscores or hyphens, which every provider accepts. Err reports any mistake.
//
// In is a struct, and each field is an argument: the json tag names it, omitempty
// or omitzero makes it optional, and the jsonschema tag describes it. A number in
// a field of type any arrives as a json.Number.
//
// If Out is a string, the model gets that text, and if it is a model.Content, that
// content. Anything else is sent as JSON.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error), opts ...Option) *Tool {
	t := &Tool{name: name, description: description, options: collect(opts)}
	t.decode = func(checked json.RawMessage) (any, error) {
		in := new(In)
		return in, t.schema.Decode(checked, in)
	}
	t.run = func(ctx context.Context, in any) (model.Content, error) {
		out, err := fn(ctx, *in.(*In))
		if err != nil {
			return nil, err
		}
		return toContent(out)
	}
	var err error
	t.schema, err = schema.Infer(reflect.TypeFor[In](), t.refine...)
	t.err = t.verify(reflect.TypeFor[In](), fn != nil, err)
	return t
}

// FromSchema returns a tool whose schema is known only at run time. The schema
// follows draft 7 or 2020-12, and each $ref in it is a JSON pointer to another
// part of it; an empty one accepts any object. Err reports any mistake.
//
// fn gets the repaired arguments, and may keep them. Extra ones are among them
// unless the schema sets additionalProperties to false.
func FromSchema(spec model.ToolSpec, fn func(context.Context, json.RawMessage) (model.Content, error), opts ...Option) *Tool {
	t := &Tool{name: spec.Name, description: spec.Description, options: collect(opts)}
	t.decode = func(checked json.RawMessage) (any, error) { return &checked, nil }
	t.run = func(ctx context.Context, in any) (model.Content, error) { return fn(ctx, *in.(*json.RawMessage)) }
	var err error
	if t.schema, err = schema.Parse(spec.Parameters); t.refine != nil {
		err = errors.New("the Schema option applies only to an inferred one")
	}
	t.err = t.verify(reflect.TypeFor[json.RawMessage](), fn != nil, err)
	return t
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// verify returns every mistake in the tool's definition.
func (t *Tool) verify(in reflect.Type, hasFunc bool, schemaErr error) error {
	var errs []error
	if !validName.MatchString(t.name) {
		errs = append(errs, errors.New("the name must be 1 to 64 letters, digits, underscores or hyphens"))
	}
	if !hasFunc {
		errs = append(errs, errors.New("the function is nil"))
	}
	if schemaErr != nil {
		errs = append(errs, fmt.Errorf("unusable schema: %w", schemaErr))
	}
	if err := errors.Join(append(errs, t.reads.verify("Reads", in), t.writes.verify("Writes", in), t.verifyContract(in))...); err != nil {
		return fmt.Errorf("tool %q: %w", t.name, err)
	}
	return nil
}

// Err returns what is wrong with the tool's definition, or nil. An agent refuses
// to be built with such a tool.
func (t *Tool) Err() error {
	if t == nil || t.run == nil {
		return errors.New("tool: not made by New or FromSchema")
	}
	return t.err
}

// Name returns the name that a model calls the tool by.
func (t *Tool) Name() string { return t.name }

// Spec returns the tool as a model sees it. Its Parameters are shared, and must
// not be changed.
func (t *Tool) Spec() model.ToolSpec {
	spec := model.ToolSpec{Name: t.name, Description: t.description}
	if t.schema != nil {
		spec.Parameters = t.schema.JSON()
	}
	return spec
}
