package api

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
)

// maxDrawn is the most levels of subgraphs that are described.
const maxDrawn = 8

// graphOf returns the graph of the assistant in the request's path, and its id.
func (s *Service) graphOf(r *web.Request) (graph.Untyped, string, error) {
	a, err := s.assistantOf(r)
	g, served := s.Graphs[a.Body.Graph]
	if err == nil && !served {
		err = web.Conflict("assistant %q belongs to the graph %q: serve that graph", a.ID, a.Body.Graph)
	}
	return g, a.Body.Graph, err
}

func (s *Service) drawGraph(r *web.Request) (any, error) {
	g, _, err := s.graphOf(r)
	if err != nil {
		return nil, err
	}
	// xray is how many levels of subgraphs to open, or whether to open all.
	depth, err := strconv.Atoi(r.Param("xray"))
	if err != nil || depth < 0 {
		all, err := r.Flag("xray")
		if err != nil {
			return nil, err
		} else if depth = 0; all {
			depth = maxDrawn
		}
	}
	return wire.Drawing(g, min(depth, maxDrawn)), nil
}

func (s *Service) getSchemas(r *web.Request) (any, error) {
	g, id, err := s.graphOf(r)
	if err != nil {
		return nil, err
	}
	return showSchemas(id, g), nil
}

func showSchemas(id string, g graph.Untyped) object {
	schemas := wire.Schemas(g)
	schemas["graph_id"] = id
	return schemas
}

func (s *Service) getSubgraphs(r *web.Request) (any, error) {
	g, id, err := s.graphOf(r)
	recurse, flagErr := r.Flag("recurse")
	if err = cmp.Or(err, flagErr); err != nil {
		return nil, err
	}
	shown, wanted := object{}, r.PathValue("namespace")
	for namespace, child := range wire.Subgraphs(g, maxDrawn) {
		rest, below := namespace, true
		if wanted != "" {
			rest, below = strings.CutPrefix(namespace, wanted+"|")
		}
		if namespace == wanted || (below && (recurse || (wanted == "" && !strings.Contains(rest, "|")))) {
			shown[namespace] = showSchemas(cmp.Or(child.Name(), id), child)
		}
	}
	if wanted != "" && len(shown) == 0 {
		return nil, web.NotFound("subgraph", wanted)
	}
	return shown, nil
}
