package graph

import (
	"reflect"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// viewType binds the fields of the state struct to channels.
type viewType struct {
	structType reflect.Type
	fields     []boundField
	// copy assigns one struct to another, through pointers.
	copy func(to, from any)
}

type boundField struct {
	path    []int
	channel int
	def     *channel.Def
}

func (c *compiler) bindView(t reflect.Type) {
	c.view.structType = t
	if t.Kind() != reflect.Struct {
		c.problem("the state type %v is not a struct: use a struct with a field for each channel that nodes read", t)
		return
	}
	c.bindFields(t, nil)
}

func (c *compiler) bindFields(t reflect.Type, prefix []int) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		path := append(slices.Clip(prefix), field.Index...)
		switch {
		case tag == "-":
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			c.bindFields(field.Type, path)
		case !field.IsExported():
			c.problem(`field %v.%s is unexported: export it, or tag it json:"-"`, t, field.Name)
		default:
			if name == "" {
				name = c.channelNamedLike(field.Name)
			}
			i, ok := c.indexByName[name]
			if !ok {
				c.problem(`field %v.%s has no channel named %q: pass one to graph.New, or tag the field json:"-"`, t, field.Name, name)
			} else if def := c.defs[i]; def.ValueType != field.Type {
				c.problem("field %v.%s has type %v, but channel %q holds %v: make them agree", t, field.Name, field.Type, name, def.ValueType)
			} else {
				c.view.fields = append(c.view.fields, boundField{path: path, channel: i, def: def})
			}
		}
	}
}

// channelNamedLike matches a field's Go name as encoding/json would.
func (p *program) channelNamedLike(field string) string {
	if _, exact := p.indexByName[field]; !exact {
		for _, def := range p.defs {
			if strings.EqualFold(def.Name, field) {
				return def.Name
			}
		}
	}
	return field
}

// view is an instance of the state struct.
type view struct {
	pointer any
	// fields points to each bound field.
	fields []any
}

func (t *viewType) new() view {
	pointer := reflect.New(t.structType)
	v := view{pointer: pointer.Interface(), fields: make([]any, len(t.fields))}
	for i, field := range t.fields {
		v.fields[i] = pointer.Elem().FieldByIndex(field.path).Addr().Interface()
	}
	return v
}

// viewOf returns the fields of S that values has channels for.
func viewOf[S any](p *program, values channel.Values) S {
	if none, ok := any(struct{}{}).(S); ok {
		return none // as for an Untyped, whose program has a view of another type
	}
	v := p.view.new()
	for def, cell := range values.All {
		for i, field := range p.view.fields {
			if field.def == def {
				def.Show(v.fields[i], cell)
			}
		}
	}
	return *v.pointer.(*S)
}
