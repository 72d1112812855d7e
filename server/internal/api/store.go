package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/store"
)

func (s *Service) storeRoutes() []web.Route {
	return []web.Route{
		{Pattern: "PUT /store/items", Resource: web.Store, Action: web.Update, Handle: s.withStore(s.putItem)},
		{Pattern: "GET /store/items", Resource: web.Store, Action: web.Read, Params: []string{"namespace", "key", "refresh_ttl"}, Handle: s.withStore(s.getItem)},
		{Pattern: "DELETE /store/items", Resource: web.Store, Action: web.Delete, Body: true, Handle: s.withStore(s.deleteItem)},
		{Pattern: "POST /store/items/search", Resource: web.Store, Action: web.Read, Handle: s.withStore(s.searchItems)},
		{Pattern: "POST /store/namespaces", Resource: web.Store, Action: web.Read, Handle: s.withStore(s.listNamespaces)},
	}
}

func (s *Service) withStore(handle func(*web.Request) (any, error)) func(*web.Request) (any, error) {
	return func(r *web.Request) (any, error) {
		if s.Store == nil {
			return nil, web.Invalid("the server has no store: set its Config.Store or, for `deepstep serve`, use a database without an encryption key")
		}
		result, err := handle(r)
		if errors.Is(err, store.ErrInvalid) {
			err = web.Invalid("%.500s", err)
		}
		return result, err
	}
}

// Scoped returns where the store keeps a namespace of owner's.
func Scoped(owner string, namespace []string) []string {
	if owner == "" {
		return namespace
	}
	// A name may hold what a label cannot, as an e-mail address does.
	return append([]string{"owner:" + strings.ReplaceAll(url.PathEscape(owner), ".", "%2E")}, namespace...)
}

// hidden is how many labels Scoped puts in front.
func hidden(r *web.Request) int { return len(Scoped(r.Owner, nil)) }

type itemAddress struct {
	Namespace []string
	Key       string
}

// in leaves an empty namespace empty, for the store to refuse.
func (a itemAddress) in(r *web.Request) []string {
	if len(a.Namespace) == 0 {
		return nil
	}
	return Scoped(r.Owner, a.Namespace)
}

var errAlwaysRenews = web.Invalid("refresh_ttl cannot be false, since reading an item always renews it: leave it out")

func (s *Service) putItem(r *web.Request) (any, error) {
	var body struct {
		itemAddress
		Value, Index, TTL json.RawMessage
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	var options []store.Option
	if web.Given(body.Index) {
		var fields []string
		if string(body.Index) != "false" && json.Unmarshal(body.Index, &fields) != nil {
			return nil, web.Invalid("index is neither false nor a list of fields: give one of them")
		}
		options = append(options, store.Index(fields...))
	}
	if body.TTL != nil {
		const century = 100 * 365 * 24 * 60
		var minutes float64 // null leaves zero, which means no expiry
		if json.Unmarshal(body.TTL, &minutes) != nil || minutes < 0 || minutes > century {
			return nil, web.Invalid("ttl is %.40s: give minutes, from 0 to %d", body.TTL, century)
		}
		options = append(options, store.TTL(time.Duration(minutes*float64(time.Minute))))
	}
	return nil, s.Store.Put(r.Context(), body.in(r), body.Key, body.Value, options...)
}

func (s *Service) getItem(r *web.Request) (any, error) {
	if renew, err := r.Flag("refresh_ttl"); !renew && r.Param("refresh_ttl") != "" {
		return nil, cmp.Or(err, errAlwaysRenews)
	}
	address := itemAddress{strings.Split(r.Param("namespace"), "."), r.Param("key")}
	item, found, err := s.Store.Get(r.Context(), address.in(r), address.Key)
	if !found {
		return json.RawMessage("null"), err
	}
	item.Namespace = address.Namespace
	return item, err
}

func (s *Service) deleteItem(r *web.Request) (any, error) {
	var address itemAddress
	if err := r.Decode(&address); err != nil {
		return nil, err
	}
	return nil, s.Store.Delete(r.Context(), address.in(r), address.Key)
}

func (s *Service) searchItems(r *web.Request) (any, error) {
	var body struct {
		web.Page
		Prefix []string `json:"namespace_prefix"`
		Filter json.RawMessage
		Query  string
		Renew  *bool `json:"refresh_ttl"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	} else if body.Renew != nil && !*body.Renew {
		return nil, errAlwaysRenews
	}
	q := store.Query{Prefix: Scoped(r.Owner, body.Prefix), Text: body.Query}
	var err error
	if q.Limit, q.Offset, err = body.Bounds(); err != nil {
		return nil, err
	}
	if web.Given(body.Filter) {
		if q.Filter, err = jsonvalue.DecodeObject(body.Filter); err != nil {
			return nil, web.Invalid("the filter is not a JSON object: give one")
		}
	}
	items, err := s.Store.Search(r.Context(), q)
	for i := range items {
		items[i].Namespace = items[i].Namespace[hidden(r):]
	}
	return object{"items": wire.List(items)}, err
}

func (s *Service) listNamespaces(r *web.Request) (any, error) {
	var body struct {
		web.Page
		Prefix, Suffix []string
		MaxDepth       int `json:"max_depth"`
	}
	body.Limit = new(100)
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	// The wildcards keep a suffix from reaching up to the owner's label.
	for len(body.Prefix) < len(body.Suffix) {
		body.Prefix = append(body.Prefix, "*")
	}
	q := store.NamespaceQuery{Prefix: Scoped(r.Owner, body.Prefix), Suffix: body.Suffix, MaxDepth: body.MaxDepth}
	if q.MaxDepth > 0 {
		q.MaxDepth = min(q.MaxDepth, store.MaxNameSize) + hidden(r)
	}
	var err error
	if q.Limit, q.Offset, err = body.Bounds(); err != nil {
		return nil, err
	}
	namespaces, err := s.Store.Namespaces(r.Context(), q)
	for i := range namespaces {
		namespaces[i] = namespaces[i][hidden(r):]
	}
	return object{"namespaces": wire.List(namespaces)}, err
}
