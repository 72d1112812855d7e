//go:build integration && unix

package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/pgtest"
	"github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/internal/temporaltest"
)

type object = servertest.Object

var at = servertest.At

// services are what deployments may share.
type services struct {
	postgres *pgtest.Server
	temporal string
}

func startServices(t testing.TB) services {
	dev, err := temporaltest.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		dev.Client().Close()
		require.NoError(t, dev.Stop())
	})
	postgres, err := pgtest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Close()) })
	return services{postgres, dev.FrontendHostPort()}
}

// deployment is two servers behind a load balancer, and some workers.
type deployment struct {
	*servertest.Client
	role      role
	transport http.Transport

	mu         sync.Mutex
	processes  map[string]*process
	servers    []*process
	requests   int
	executions []execution
}

type process struct {
	*exec.Cmd
	name, host string
	// kill returns once the process has ended.
	kill func()
}

func (s services) deploy(t testing.TB, workers, slots int, delay time.Duration) *deployment {
	d := &deployment{processes: map[string]*process{}}
	d.role = role{Database: s.postgres.Database(t), Temporal: s.temporal, Queue: t.Name(), Slots: slots, Delay: delay, Trap: filepath.Join(t.TempDir(), "trap")}
	d.transport.MaxIdleConnsPerHost = 100
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme = "http" },
		Transport: d, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	})
	t.Cleanup(balancer.Close)
	t.Cleanup(d.transport.CloseIdleConnections)
	d.Client = servertest.Connect(t, balancer.URL)
	d.addServer()
	d.addServer()
	for range workers {
		d.addWorker()
	}
	return d
}

// RoundTrip takes the servers in turn, and tries the next if one gives no answer.
func (d *deployment) RoundTrip(r *http.Request) (response *http.Response, err error) {
	var body []byte
	if r.Body != nil {
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	for range 2 {
		try := r.Clone(r.Context())
		if r.Body != nil {
			try.Body = io.NopCloser(bytes.NewReader(body))
		}
		d.mu.Lock()
		d.requests++
		try.URL.Host = d.servers[d.requests%len(d.servers)].host
		d.mu.Unlock()
		if response, err = d.transport.RoundTrip(try); err == nil {
			break
		}
	}
	return response, err
}

func (d *deployment) addWorker() { d.start("worker", d.role) }

func (d *deployment) addServer() {
	r := d.role
	r.Slots = 0
	p := d.start("server", r)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.servers = append(d.servers, p)
}

func (d *deployment) killServer() {
	d.mu.Lock()
	p := d.servers[0]
	d.servers = d.servers[1:]
	d.mu.Unlock()
	p.kill()
}

func (d *deployment) start(kind string, r role) *process {
	r.Name = fmt.Sprint(kind, len(d.processes))
	given, err := json.Marshal(r)
	require.NoError(d.T, err)
	p := &process{Cmd: exec.Command(os.Args[0]), name: r.Name}
	p.Env, p.Stderr = append(os.Environ(), roleVariable+"="+string(given)), d.T.Output()
	_, err = p.StdinPipe()
	require.NoError(d.T, err)
	out, err := p.StdoutPipe()
	require.NoError(d.T, err)
	require.NoError(d.T, p.Start())
	var reading sync.WaitGroup
	p.kill = sync.OnceFunc(func() {
		_ = p.Process.Kill()
		reading.Wait()
		require.ErrorContains(d.T, p.Wait(), "killed", "%s had ended by itself", p.name)
	})
	d.T.Cleanup(p.kill)
	lines := json.NewDecoder(out)
	require.NoError(d.T, lines.Decode(&p.host), "%s did not start", p.name)
	reading.Go(func() {
		for e := (execution{}); lines.Decode(&e) == nil; {
			d.mu.Lock()
			d.executions = append(d.executions, e)
			d.mu.Unlock()
		}
	})
	d.processes[p.name] = p
	return p
}

// ledger returns the executions so far, in the order that they were heard of.
func (d *deployment) ledger() []execution {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.executions)
}

// await returns the first execution that matches.
func (d *deployment) await(what string, match func(execution) bool) (found execution) {
	require.Eventually(d.T, func() bool {
		ledger := d.ledger()
		i := slices.IndexFunc(ledger, match)
		if i >= 0 {
			found = ledger[i]
		}
		return i >= 0
	}, 5*time.Minute, 20*time.Millisecond, what)
	return found
}
