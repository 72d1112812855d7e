package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/store"
)

// Config describes a server. Only Graphs is required.
type Config struct {
	// Graphs are served under their keys, which clients give as the assistant_id.
	Graphs map[string]graph.Runnable
	// Checkpointer saves the threads of all the graphs. The default is the one that they
	// were compiled with, or else memory. If checkpoint.Encrypt made it, the server
	// encrypts its requests and events too.
	Checkpointer checkpoint.Saver
	// Tables holds the queue of runs and their events. It is required unless the threads
	// are in memory too.
	Tables Tables
	// Store is what the store's routes serve. The default is the one that the graphs were
	// compiled with, if they have the same.
	Store *store.Store
	// Workers executes the runs in other processes. The default is to execute them here.
	Workers Workers
	// RunOptions returns more options for a run, such as a graph.RunContext made from its
	// Context. It is called when the run is asked for, where an error refuses it, and
	// again each time that it starts.
	RunOptions func(Run) ([]graph.Option, error)

	// APIKey admits whoever sends it in the header x-api-key, as the user "". The default
	// is $DEEPSTEP_API_KEY. With neither a key nor Authenticate, everybody is admitted,
	// but on loopback only.
	APIKey string
	// Authenticate admits a request without the key, and names its user. An error or an
	// empty name refuses it.
	Authenticate func(*http.Request) (user string, err error)
	// Authorize allows a request, and says on whose behalf it acts: it sees only that
	// owner's things, and owns those it makes. An empty owner sees everybody's. The
	// default makes each user the owner.
	Authorize func(context.Context, Access) (owner string, err error)
	// Hosts lists the names that the server answers to, besides those of loopback. If it
	// is empty, a server that has a key or Authenticate answers to any.
	Hosts []string
	// Origins lists the web pages elsewhere that may call, such as "http://localhost:5173".
	Origins []string

	Limits Limits
	// Logger hears of failures. The default is slog.Default.
	Logger *slog.Logger
}

// Tables is where a server keeps what is not in its checkpoints. Packages server/sqlite
// and server/postgres make one.
type Tables interface{ tables.Opaque }

// Access is what a request wants to do.
type Access struct {
	User string
	// Resource is "threads", "runs", "store", "assistants" or "crons".
	Resource string
	// Action is "create", "read", "update" or "delete". Cancelling a run updates it.
	Action string
}

// Run describes a run to its nodes, which get it with graph.RunContextOf[server.Run].
type Run struct {
	ID, Thread, Assistant, Graph string
	// User asked for the run, on a thread of Owner's.
	User, Owner string
	// Context and Config are as the request gave them, or nil. They are kept until the
	// run ends, and never in a checkpoint or an event.
	Context, Config json.RawMessage
}

// Limits bounds a server. A field that is zero has the default in its comment.
type Limits struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Body is the most bytes in a request: 32 MiB.
	Body int
	// Streams is the most streams and waits that are open at once: 4,096.
	Streams int
	// Running is the most runs under way at once in this process: 2,048. The others wait.
	Running int
	// Waiting is the most runs that wait: 10,000.
	Waiting int
	// PerThread is the most unfinished runs on one thread: 100.
	PerThread int
	// Retention is how long a run's events can be read after it ends: an hour.
	Retention time.Duration
	// Drain is how long Serve and Work let runs go on at shutdown: 20 s.
	Drain time.Duration
}

func (l *Limits) complete() error {
	for field, value := range reflect.ValueOf(*l).Fields() {
		if value.CanInt() && value.Int() < 0 {
			return fmt.Errorf("- Config.Limits.%s is negative: use a positive value, or zero for the default", field.Name)
		}
	}
	*l = Limits{
		Body: cmp.Or(l.Body, 32<<20), Streams: cmp.Or(l.Streams, 4096), Running: cmp.Or(l.Running, 2048),
		Waiting: cmp.Or(l.Waiting, 10_000), PerThread: cmp.Or(l.PerThread, 100),
		Retention: cmp.Or(l.Retention, time.Hour), Drain: cmp.Or(l.Drain, 20*time.Second),
	}
	return nil
}

// bind returns the graphs, all saving to the one checkpointer that it settles on.
func (c *Config) bind() (_ map[string]graph.Untyped, problems error) {
	if len(c.Graphs) == 0 {
		return nil, errors.New("- Config.Graphs is empty: add a compiled graph")
	}
	graphs, chosen := map[string]graph.Untyped{}, c.Checkpointer != nil
	for id, app := range c.Graphs {
		g, err := graph.UntypedOf(app)
		if err != nil || id == "" {
			return nil, fmt.Errorf("- Config.Graphs[%q] needs an id and a graph: pass the result of Compile under a name", id)
		}
		if own := g.Config().Checkpointer; own != nil && !chosen {
			if c.Checkpointer != nil && c.Checkpointer != own {
				return nil, errors.New("- the graphs have different checkpointers: set Config.Checkpointer")
			}
			c.Checkpointer = own
		}
		g.Unmarshal = wire.Unmarshal
		graphs[id] = g
	}
	if c.Checkpointer == nil {
		c.Checkpointer = checkpoint.NewMemory()
	}
	for id, g := range graphs {
		var err error
		if graphs[id], err = g.SavingTo(c.Checkpointer); err != nil {
			problems = errors.Join(problems, fmt.Errorf("- Config.Graphs[%q]: %w", id, err))
		}
	}
	if _, inMemory := c.Checkpointer.(*checkpoint.Memory); c.Tables == nil && inMemory {
		c.Tables = tables.Hide(tables.NewMemory())
	} else if c.Tables == nil {
		problems = errors.Join(problems, errors.New("- Config.Tables is nil, so runs and owners would be lost while threads last: pass one from server/sqlite or server/postgres"))
	}
	return graphs, problems
}

func (c *Config) guard() (guard web.Guard, problems error) {
	guard.APIKey, guard.Authenticate = strings.TrimSpace(cmp.Or(c.APIKey, os.Getenv("DEEPSTEP_API_KEY"))), c.Authenticate
	if authorize := c.Authorize; authorize != nil {
		guard.Authorize = func(ctx context.Context, user, resource, action string) (string, error) {
			return authorize(ctx, Access{User: user, Resource: resource, Action: action})
		}
	}
	for _, host := range c.Hosts {
		name := (&url.URL{Host: strings.ToLower(host)}).Hostname()
		if guard.Hosts = append(guard.Hosts, name); name == "" || strings.ContainsAny(host, "/* ") {
			problems = errors.Join(problems, fmt.Errorf("- Config.Hosts has %q: give a name, such as \"agents.example.com\"", host))
		}
	}
	for _, origin := range c.Origins {
		plain := strings.ToLower(strings.TrimSuffix(origin, "/"))
		page, err := url.Parse(plain)
		if err != nil || page.Host == "" || plain != page.Scheme+"://"+page.Host || strings.Contains(plain, "*") {
			problems = errors.Join(problems, fmt.Errorf("- Config.Origins has %q: give a scheme and a host, such as \"http://localhost:5173\"", origin))
		}
		guard.Origins = append(guard.Origins, plain)
	}
	return guard, problems
}
