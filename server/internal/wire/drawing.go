package wire

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/state"
)

// Picture is a graph as the clients draw it.
type Picture struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// Node is a node of a Picture. Those of a subgraph have ids such as "outer:inner".
type Node struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		Name string `json:"name"`
	} `json:"data"`
}

// Edge is an edge of a Picture.
type Edge struct {
	Source      string `json:"source"`
	Target      string `json:"target"`
	Conditional bool   `json:"conditional"`
}

// Drawing returns g's picture. To the given depth, a node that runs exactly one subgraph
// is replaced by that.
func Drawing(g graph.Untyped, depth int) (p Picture) {
	p.add(g, "", depth)
	return p
}

func (p *Picture) add(g graph.Untyped, prefix string, depth int) {
	layout := g.Layout()
	opened := func(name string) bool { return depth > 0 && len(layout.Subgraphs[name]) == 1 }
	for _, name := range append(append([]string{graph.Start}, layout.Nodes...), graph.End) {
		if opened(name) {
			p.add(layout.Subgraphs[name][0], prefix+name+":", depth-1)
			continue
		}
		node := Node{ID: prefix + name, Type: "runnable"}
		node.Data.Name = name
		p.Nodes = append(p.Nodes, node)
	}
	for _, edge := range layout.Edges {
		if opened(edge.From) {
			edge.From += ":" + graph.End
		}
		if opened(edge.To) {
			edge.To += ":" + graph.Start
		}
		p.Edges = append(p.Edges, Edge{Source: prefix + edge.From, Target: prefix + edge.To, Conditional: edge.Conditional})
	}
}

// Subgraphs returns the graphs that g's nodes run, by namespace, to the given depth. If
// a node runs several, as that of sub-agents does, each has its name after a colon.
func Subgraphs(g graph.Untyped, depth int) map[string]graph.Untyped {
	found := map[string]graph.Untyped{}
	for node, children := range g.Layout().Subgraphs {
		for i := 0; depth > 0 && i < len(children); i++ {
			namespace := node
			if len(children) > 1 {
				namespace += ":" + children[i].Name()
			}
			found[namespace] = children[i]
			for below, child := range Subgraphs(children[i], depth-1) {
				found[namespace+"|"+below] = child
			}
		}
	}
	return found
}

// Schemas returns the JSON Schemas of g's input, output and state, under the names that
// the clients read. Hidden channels are in none that a client could use them by.
func Schemas(g graph.Untyped) map[string]any {
	input, output := map[string]*jsonschema.Schema{}, map[string]*jsonschema.Schema{}
	for _, c := range g.Layout().Channels {
		if c.Hidden&state.NoInput == 0 {
			input[c.Name] = schemaOf(c.Update)
		}
		if c.Hidden&state.NoOutput == 0 {
			output[c.Name] = schemaOf(c.Value)
		}
	}
	shown := &jsonschema.Schema{Type: "object", Properties: output}
	return map[string]any{
		"input_schema": &jsonschema.Schema{Type: "object", Properties: input}, "output_schema": shown, "state_schema": shown,
		"config_schema": nil, "context_schema": nil,
	}
}

// schemaOf allows any value where the type does not tell its JSON.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	if t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return new(jsonschema.Schema)
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[model.Message](): {Type: "object", Required: []string{"type", "content"}, Properties: map[string]*jsonschema.Schema{
			"type":    {Enum: []any{model.RoleUser, model.RoleAssistant, model.RoleSystem, model.RoleTool}},
			"id":      {Type: "string"},
			"content": {Types: []string{"string", "array"}},
		}},
	}})
	if err != nil {
		return new(jsonschema.Schema)
	}
	return schema
}
