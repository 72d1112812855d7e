package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

const kindVersion = "assistant_version"

func versionID(assistant string, version int64) string {
	return assistant + " " + strconv.FormatInt(version, 10)
}

// versionOf returns the row that keeps an assistant as it is now.
func versionOf(a Assistant) Assistant {
	a.Kind, a.ID, a.Parent, a.Rank, a.Created = kindVersion, versionID(a.ID, a.Body.Version), a.ID, a.Body.Version, a.Updated
	return a
}

func (s *Service) patchAssistant(r *web.Request) (any, error) {
	var body struct {
		settings
		Metadata web.Metadata
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	var shown object
	err := s.changeAssistant(r, func(tx tables.Tx, a Assistant) (err error) {
		b := &a.Body
		b.Graph, b.Name, b.Description = cmp.Or(body.Graph, b.Graph), cmp.Or(body.Name, b.Name), cmp.Or(body.Description, b.Description)
		if web.Given(body.Config) {
			b.Config = body.Config
		}
		if web.Given(body.Context) {
			b.Context = body.Context
		}
		a.Metadata, err = body.Metadata.Over(a.Metadata)
		if err = cmp.Or(err, s.checkSettings(b.settings)); err != nil {
			return err
		}
		if b.Versions++; b.Versions > maxSaved {
			return web.Conflict("the assistant has %d versions, which is the limit: make a new assistant", maxSaved)
		}
		b.Version, a.Updated = b.Versions, time.Now().UTC()
		shown = showAssistant(a)
		return errors.Join(a.Put(tx), versionOf(a).Put(tx))
	})
	return shown, err
}

func (s *Service) listVersions(r *web.Request) (any, error) {
	var body struct {
		web.Page
		Metadata web.Metadata
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	a, err := s.assistantOf(r)
	limit, offset, pageErr := body.Bounds()
	if err = cmp.Or(err, pageErr); err != nil {
		return nil, err
	}
	shown := []object{}
	if _, own := s.Graphs[a.ID]; own {
		if offset == 0 && jsonvalue.Contains(a.Metadata, body.Metadata) {
			shown = append(shown, showAssistant(a))
		}
		return shown, nil
	}
	q := tables.Query{Kind: kindVersion, Parent: a.ID, Metadata: body.Metadata, Order: tables.ByRank, Descending: true, Limit: limit, Offset: offset}
	versions, err := tables.ReadAll[assistantBody](s.Queue.Tables.List(r.Context(), q))
	for _, version := range versions {
		version.ID = a.ID
		shown = append(shown, showAssistant(version))
	}
	return shown, err
}

func (s *Service) chooseVersion(r *web.Request) (any, error) {
	var body struct{ Version int64 }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	var shown object
	err := s.changeAssistant(r, func(tx tables.Tx, a Assistant) error {
		version, err := tables.Read[assistantBody](tx.Get(kindVersion, versionID(a.ID, body.Version)))
		if queue.Missing(err) {
			return web.Errorf(http.StatusNotFound, "the assistant has no version %d: use 1 to %d", body.Version, a.Body.Versions)
		} else if err != nil {
			return err
		}
		a.Body.settings, a.Body.Version, a.Metadata, a.Updated = version.Body.settings, body.Version, version.Metadata, time.Now().UTC()
		shown = showAssistant(a)
		return a.Put(tx)
	})
	return shown, err
}
