package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Option configures a tool.
type Option func(*options)

type options struct {
	direct, exact bool
	refine        []func(*jsonschema.Schema)
	reads, writes *locator
	contract      Contract
	// check is the postcondition, which takes a pointer to the type checks.
	check  func(context.Context, any) (Finding, error)
	checks reflect.Type
}

func collect(opts []Option) (o options) {
	for _, opt := range opts {
		opt(&o)
	}
	o.contract = o.contract.settled()
	return o
}

// ReturnDirect makes the tool's result the agent's answer: the run ends after a
// turn in which every call was to such a tool and worked.
func ReturnDirect() Option { return func(o *options) { o.direct = true } }

// ReturnsDirect reports whether the tool was made with ReturnDirect.
func (t *Tool) ReturnsDirect() bool { return t.direct }

// RefuseExtra refuses a call that has an argument which the schema does not name, instead
// of ignoring that. It is for a tool that would do harm without a filter that the model
// has imagined.
func RefuseExtra() Option { return func(o *options) { o.exact = true } }

// Refine edits the schema that New inferred, to add what tags cannot say: enums,
// bounds, defaults. Ollama shows a model enums but no bounds or defaults, so
// mention those in the argument's description too.
func Refine(refine func(*jsonschema.Schema)) Option {
	return func(o *options) { o.refine = append(o.refine, refine) }
}

// Reads names the resource that a call reads, as a slash-separated path, or ""
// for none. An agent runs the calls of one turn at once, but keeps them in order
// where one writes what another touches.
//
// resource gets the repaired arguments. In is the tool's own argument type, or
// json.RawMessage; Err reports any other.
func Reads[In any](resource func(In) string) Option {
	return func(o *options) { o.reads = newLocator(resource) }
}

// Writes is like Reads, for the resource that a call changes. A tool may have
// both: a call is a read if Writes names nothing for it.
func Writes[In any](resource func(In) string) Option {
	return func(o *options) { o.writes = newLocator(resource) }
}

// Touches returns the resource that a call with args would read or write. It is
// "" if there is none, as when args are invalid.
func (t *Tool) Touches(args json.RawMessage) (resource string, writes bool) {
	if t.reads == nil && t.writes == nil {
		return "", false
	}
	checked, in, err := t.parse(args)
	if err != nil {
		return "", false
	}
	if resource := t.writes.locate(checked, in); resource != "" {
		return resource, true
	}
	return t.reads.locate(checked, in), false
}

// A locator finds the resource of a call. A nil one finds none.
type locator struct {
	in       reflect.Type
	resource func(in any) string // takes a pointer to in
}

func newLocator[In any](resource func(In) string) *locator {
	l := &locator{in: reflect.TypeFor[In]()}
	if resource != nil {
		l.resource = func(in any) string { return resource(*in.(*In)) }
	}
	return l
}

func (l *locator) raw() bool { return l.in == reflect.TypeFor[json.RawMessage]() }

func (l *locator) verify(option string, in reflect.Type) error {
	switch {
	case l == nil:
		return nil
	case l.resource == nil:
		return fmt.Errorf("the function given to %s is nil", option)
	case l.in != in && !l.raw():
		return fmt.Errorf("the function given to %s takes %s, but the tool takes %s", option, l.in, in)
	}
	return nil
}

func (l *locator) locate(checked json.RawMessage, in any) string {
	if l == nil {
		return ""
	}
	if l.raw() {
		in = new(checked)
	}
	return l.resource(in)
}
