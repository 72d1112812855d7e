package structured

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/schema"
	"github.com/deepstep-go/deepstep/model"
)

// boxKey is the one member of the object that carries any other value, since tools
// and most providers take only objects.
const boxKey = "value"

// shape says which answers are valid, and reads them from replies.
type shape struct {
	variants []variant
	// tagged is true if the answer is an object whose one key names its variant.
	tagged bool
	// format is the schema of an answer that is given as text.
	format json.RawMessage
}

type variant struct {
	spec   model.ToolSpec
	schema *schema.Schema
	// boxed is true if the schema describes a box around the value.
	boxed bool
	// fits, unless nil, checks what only the Go type can, such as a date's form.
	fits func(checked json.RawMessage) error
}

func (s *shape) variant(name string) *variant {
	if i := slices.IndexFunc(s.variants, func(v variant) bool { return v.spec.Name == name }); i >= 0 {
		return &s.variants[i]
	}
	return nil
}

func (s *shape) names() string {
	names := make([]string, len(s.variants))
	for i, v := range s.variants {
		names[i] = v.spec.Name
	}
	return strings.Join(names, " or ")
}

// calls returns the reply's calls of the answer's tools.
func (s *shape) calls(reply model.Message) (calls []model.ToolCall) {
	for _, call := range reply.ToolCalls {
		if s.variant(call.Name) != nil {
			calls = append(calls, call)
		}
	}
	return calls
}

// working reports whether the reply only calls the agent's own tools.
func (s *shape) working(reply model.Message) bool {
	return len(reply.ToolCalls) > 0 && len(s.calls(reply)) == 0
}

// read returns the answer in a reply, or an error that is worded for the model.
func (s *shape) read(reply model.Message) (json.RawMessage, error) {
	switch calls := s.calls(reply); {
	case len(calls) > 1:
		return nil, fmt.Errorf("there are %d answers, and only one is allowed", len(calls))
	case len(calls) == 0 && reply.Stop == model.StopLength:
		return nil, errors.New("it ran out of tokens, so it must be shorter")
	case len(calls) == 0:
		return s.readText(reply.Text())
	case calls[0].MalformedArgs != "":
		return nil, schema.Malformed(calls[0].MalformedArgs)
	default:
		return s.check(s.variant(calls[0].Name), calls[0].Args)
	}
}

var fenced = regexp.MustCompile("(?is)^```(?:json)?(.*)```$")

func (s *shape) readText(text string) (json.RawMessage, error) {
	if inner := fenced.FindStringSubmatch(strings.TrimSpace(text)); inner != nil {
		text = inner[1]
	}
	value := json.RawMessage(strings.TrimSpace(text))
	if !json.Valid(value) {
		return nil, errors.New("it is not JSON")
	}
	v := &s.variants[0]
	if s.tagged || v.boxed {
		value = unbox(value)
	}
	if s.tagged {
		var tags map[string]json.RawMessage
		if v = nil; json.Unmarshal(value, &tags) == nil && len(tags) == 1 {
			for name, inner := range tags {
				v, value = s.variant(name), inner
			}
		}
		if v == nil {
			return nil, fmt.Errorf("%q must be an object with one key: %s", boxKey, s.names())
		}
	}
	if v.boxed {
		value = object(boxKey, value)
	} else if value[0] != '{' {
		return nil, errors.New("it must be a JSON object")
	}
	return s.check(v, value)
}

// check turns the arguments of a variant's tool into the answer.
func (s *shape) check(v *variant, args json.RawMessage) (json.RawMessage, error) {
	answer, err := v.schema.Check(args)
	if err == nil && v.fits != nil {
		err = v.fits(answer)
	}
	if err != nil {
		return nil, err
	}
	if v.boxed {
		answer = unbox(answer)
	}
	if s.tagged {
		answer = object(v.spec.Name, answer)
	}
	return answer, nil
}

// object returns {key: value}. The key needs no escapes.
func object(key string, value json.RawMessage) json.RawMessage {
	return fmt.Appendf(nil, `{"%s":%s}`, key, value)
}

// objectSchema describes what object returns.
func objectSchema(key string, value json.RawMessage) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","properties":%s,"required":["%s"],"additionalProperties":false}`, object(key, value), key)
}

// unbox returns what is in a box. A model may leave the box out, so anything else is
// returned as it is.
func unbox(value json.RawMessage) json.RawMessage {
	var box map[string]json.RawMessage
	if json.Unmarshal(value, &box) == nil && len(box) == 1 && box[boxKey] != nil {
		return box[boxKey]
	}
	return value
}
