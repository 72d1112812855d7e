package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) assistantRoutes() []web.Route {
	const one = " /assistants/{assistant_id}"
	return []web.Route{
		{Pattern: "POST /assistants", Resource: web.Assistants, Action: web.Create, Handle: s.createAssistant},
		{Pattern: "POST /assistants/search", Resource: web.Assistants, Action: web.Read, Handle: s.searchAssistants},
		{Pattern: "POST /assistants/count", Resource: web.Assistants, Action: web.Read, Handle: s.countAssistants},
		{Pattern: "GET" + one, Resource: web.Assistants, Action: web.Read, Handle: s.getAssistant},
		{Pattern: "PATCH" + one, Resource: web.Assistants, Action: web.Update, Handle: s.patchAssistant},
		{Pattern: "DELETE" + one, Resource: web.Assistants, Action: web.Delete, Params: []string{"delete_threads"}, Handle: s.deleteAssistant},
		{Pattern: "POST" + one + "/versions", Resource: web.Assistants, Action: web.Read, Handle: s.listVersions},
		{Pattern: "POST" + one + "/latest", Resource: web.Assistants, Action: web.Update, Handle: s.chooseVersion},
		{Pattern: "GET" + one + "/graph", Resource: web.Assistants, Action: web.Read, Params: []string{"xray"}, Handle: s.drawGraph},
		{Pattern: "GET" + one + "/schemas", Resource: web.Assistants, Action: web.Read, Handle: s.getSchemas},
		{Pattern: "GET" + one + "/subgraphs", Resource: web.Assistants, Action: web.Read, Params: []string{"recurse"}, Handle: s.getSubgraphs},
		{Pattern: "GET" + one + "/subgraphs/{namespace}", Resource: web.Assistants, Action: web.Read, Params: []string{"recurse"}, Handle: s.getSubgraphs},
	}
}

const (
	kindAssistant = "assistant"
	// maxSaved is the most assistants of one owner, the most crons, and the most versions of an assistant.
	maxSaved = 10_000
	// maxSettings is the most bytes in an assistant, and in a cron's run.
	maxSettings = 1 << 20
)

// Assistant is a graph with settings for its runs. Each graph is also one itself, under
// its own id: that one is not stored, and everybody sees it.
type Assistant = tables.Record[assistantBody]

type assistantBody struct {
	settings
	// Version is the one in use, of Versions so far.
	Version  int64 `json:"version"`
	Versions int64 `json:"versions"`
}

// settings is what a request may give an assistant, besides metadata.
type settings struct {
	Graph       string          `json:"graph_id"`
	Name        string          `json:"name"`
	Description *string         `json:"description"`
	Config      json.RawMessage `json:"config,omitempty"`
	Context     json.RawMessage `json:"context,omitempty"`
}

func (s *Service) ownAssistant(graph string) Assistant {
	return Assistant{
		Row:  tables.Row{ID: graph, Created: s.Since, Updated: s.Since, Metadata: object{"created_by": "system"}},
		Body: assistantBody{settings{Graph: graph, Name: graph}, 1, 1},
	}
}

// Assistant resolves an assistant_id for the given owner.
func (s *Service) Assistant(ctx context.Context, owner, id string) (Assistant, error) {
	if _, ok := s.Graphs[id]; ok {
		return s.ownAssistant(id), nil
	}
	a, err := tables.Read[assistantBody](s.Queue.Tables.Get(ctx, kindAssistant, id))
	if queue.Missing(err) || (err == nil && owner != "" && owner != a.Owner) {
		return Assistant{}, web.Errorf(http.StatusNotFound, "there is no assistant %.100q: create it, or use one of %q", id, slices.Sorted(maps.Keys(s.Graphs)))
	}
	return a, err
}

func (s *Service) assistantOf(r *web.Request) (Assistant, error) {
	return s.Assistant(r.Context(), r.Owner, r.PathValue("assistant_id"))
}

// apply puts the assistant's config and context beneath the run's own.
func (a settings) apply(run *RunRequest) {
	run.Config, run.Context = overlay(a.Config, run.Config, 2), overlay(a.Context, run.Context, 1)
}

// overlay joins two JSON objects, down to a depth. Where they differ, top wins.
func overlay(base, top json.RawMessage, depth int) json.RawMessage {
	var joined, over map[string]json.RawMessage
	if !web.Given(top) {
		return base
	} else if !web.Given(base) || json.Unmarshal(base, &joined) != nil || json.Unmarshal(top, &over) != nil {
		return top
	}
	for key, value := range over {
		if depth > 1 {
			value = overlay(joined[key], value, depth-1)
		}
		if value != nil {
			joined[key] = value
		}
	}
	data, _ := json.Marshal(joined) // it came from JSON
	return data
}

func (s *Service) checkSettings(a settings) error {
	if _, ok := s.Graphs[a.Graph]; !ok {
		return web.Errorf(http.StatusNotFound, "there is no graph %.100q: use one of %q", a.Graph, slices.Sorted(maps.Keys(s.Graphs)))
	}
	run := RunRequest{AssistantID: a.Graph, Config: a.Config, Context: a.Context}
	_, err := run.request("", "")
	return cmp.Or(err, run.check(), checkSize("assistant", a))
}

func checkSize(kind string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return web.Invalid("the %s cannot be saved: %.200s", kind, err) // such as a time that Go reads and will not write
	} else if len(data) > maxSettings {
		return web.Errorf(http.StatusRequestEntityTooLarge, "the %s has %d bytes: keep it under %d", kind, len(data), maxSettings)
	}
	return nil
}

// checkRoom refuses one more row of a kind if the owner has too many.
func (s *Service) checkRoom(ctx context.Context, kind, owner string) error {
	n, err := s.Queue.Tables.Count(ctx, tables.Query{Kind: kind, Owner: owner})
	if n >= maxSaved {
		return web.Conflict("there are %d %ss, which is the limit: delete some", n, kind)
	}
	return err
}

func showAssistant(a Assistant) object {
	empty := json.RawMessage("{}")
	return object{
		"assistant_id": a.ID, "graph_id": a.Body.Graph, "name": a.Body.Name, "description": a.Body.Description,
		"config": overlay(empty, a.Body.Config, 1), "context": overlay(empty, a.Body.Context, 1),
		"metadata": a.Metadata, "version": a.Body.Version, "created_at": a.Created, "updated_at": a.Updated,
	}
}

func (s *Service) getAssistant(r *web.Request) (any, error) {
	a, err := s.assistantOf(r)
	return showAssistant(a), err
}

func (s *Service) createAssistant(r *web.Request) (any, error) {
	var body struct {
		settings
		Metadata web.Metadata
		ID       string `json:"assistant_id"`
		IfExists string `json:"if_exists"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	ctx, id, now := r.Context(), cmp.Or(body.ID, NewID()), time.Now().UTC()
	if checkThreadID(id) != nil {
		return nil, web.Invalid("%.100q cannot be an assistant's id: use a short, plain name or a UUID", id)
	}
	if err := cmp.Or(s.checkSettings(body.settings), web.OneOf("if_exists", body.IfExists, "raise", "do_nothing"), s.checkRoom(ctx, kindAssistant, r.Owner)); err != nil {
		return nil, err
	}
	body.Name = cmp.Or(body.Name, "Untitled")
	a := Assistant{
		Row:  tables.Row{Kind: kindAssistant, ID: id, Owner: r.Owner, Created: now, Updated: now, Metadata: object{}},
		Body: assistantBody{body.settings, 1, 1},
	}
	maps.Copy(a.Metadata, body.Metadata)
	taken := web.Conflict("an assistant %.100q exists: choose another id", id)
	err := s.Queue.Tables.Change(ctx, kindAssistant+" "+id, func(tx tables.Tx) error {
		if _, err := tx.Get(kindAssistant, id); err == nil || s.Graphs[id].App != nil {
			return taken
		} else if !queue.Missing(err) {
			return err
		}
		return errors.Join(a.Put(tx), versionOf(a).Put(tx))
	})
	if errors.Is(err, taken) && body.IfExists == "do_nothing" {
		if existing, missing := s.Assistant(ctx, r.Owner, id); missing == nil {
			return showAssistant(existing), nil
		}
	}
	return showAssistant(a), err
}

// changeAssistant calls fn, in a transaction, with the stored assistant in the path.
func (s *Service) changeAssistant(r *web.Request, fn func(tables.Tx, Assistant) error) error {
	id := r.PathValue("assistant_id")
	if _, ok := s.Graphs[id]; ok {
		return web.Conflict("assistant %q is the graph itself, and cannot be changed: create an assistant with that graph_id", id)
	}
	return s.Queue.Tables.Change(r.Context(), kindAssistant+" "+id, func(tx tables.Tx) error {
		a, err := tables.Read[assistantBody](tx.Get(kindAssistant, id))
		if queue.Missing(err) || (err == nil && !r.Owns(a.Owner)) {
			return web.NotFound(kindAssistant, id)
		} else if err != nil {
			return err
		}
		return fn(tx, a)
	})
}

// deleteAssistant removes what depends on the assistant first, so that a failure can be
// mended by asking again.
func (s *Service) deleteAssistant(r *web.Request) (any, error) {
	withThreads, err := r.Flag("delete_threads")
	if err = cmp.Or(err, s.changeAssistant(r, func(tables.Tx, Assistant) error { return nil })); err != nil {
		return nil, err
	}
	ctx, id := r.Context(), r.PathValue("assistant_id")
	if withThreads {
		if err := s.deleteThreadsOf(r, id); err != nil {
			return nil, err
		}
	}
	crons, err := s.crons(ctx, "", cronFilter{Assistant: id})
	if err = cmp.Or(err, together(crons, func(c cron) error { return s.removeCron(ctx, c) })); err != nil {
		return nil, err
	}
	return nil, s.changeAssistant(r, func(tx tables.Tx, _ Assistant) error {
		return errors.Join(tx.Delete(kindAssistant, id), tx.DeleteChildren(kindVersion, id))
	})
}

func (s *Service) deleteThreadsOf(r *web.Request, assistant string) error {
	owner, err := r.Authorize(web.Threads, web.Delete)
	if err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.Context())
	threads, err := tables.ReadAll[queue.ThreadBody](s.Queue.Tables.List(ctx, tables.Query{Kind: queue.KindThread, Owner: owner, Metadata: object{"assistant_id": assistant}}))
	if err != nil {
		return err
	}
	return together(threads, func(t queue.Thread) error { return s.remove(ctx, t) })
}
