package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// State is where a remote thread stands.
type State struct {
	// Values holds the channels that the graph does not hide, as the server wrote them.
	Values map[string]json.RawMessage `json:"values"`
	// Next names the nodes that have yet to run, and is empty on a finished thread.
	Next []string `json:"next"`
	// Interrupts are the open questions.
	Interrupts []stream.Interrupt `json:"interrupts"`
	// Ref has no Checkpoint if the thread has saved nothing.
	Ref state.Ref `json:"checkpoint"`
}

// State returns a thread's present state.
func (g *Graph) State(ctx context.Context, thread string) (s State, err error) {
	err = g.do(ctx, http.MethodGet, threadPath(thread)+"/state", nil, &s)
	return s, err
}

// Decode stores the values in the struct that into points to, such as a react.State. A
// field shows the channel that its json tag, or else its name, names; it is an error if
// there is none.
func (s State) Decode(into any) error {
	t := reflect.TypeOf(into)
	if t == nil || t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("cannot decode a state into a %T: pass a pointer to a struct", into)
	}
	values := maps.Clone(s.Values)
	for _, field := range reflect.VisibleFields(t.Elem()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() || (field.Anonymous && name == "") {
			continue
		} else if name == "" {
			name = field.Name
		}
		var err error
		switch data, ok := values[name]; {
		case !ok:
			return fmt.Errorf("the remote state has no channel %q for the field %s: mend its json tag, or remove it", name, field.Name)
		case field.Type == reflect.TypeFor[[]model.Message]():
			values[name], err = recode[[]served](data)
		case field.Type == reflect.TypeFor[model.Message]():
			values[name], err = recode[served](data)
		}
		if err != nil {
			return fmt.Errorf("the remote channel %q does not hold messages: %w", name, err)
		}
	}
	data, err := json.Marshal(values)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("the remote state does not fit a %v: %w", t.Elem(), err)
	}
	return nil
}

// recode reads data as a T, and writes it again.
func recode[T any](data json.RawMessage) (json.RawMessage, error) {
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
