// Package remote runs graphs that a Deepstep server serves. It links no server or
// database code.
//
// In a node, use [Call], which makes the remote graph a part of the local run. Elsewhere,
// [Graph.Start] a run, and then [Graph.Stream] it or [Graph.Wait] for it.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Config says where a graph is served. BaseURL and Graph are required.
type Config struct {
	// BaseURL is the server's address, such as "http://localhost:2024".
	BaseURL string
	// Graph is the id of a graph or of an assistant.
	Graph string
	// APIKey is sent in the header x-api-key. Neither it nor any of Headers is saved,
	// quoted in an error, or sent to any other address: no redirect is followed.
	APIKey  string
	Headers map[string]string
	// Patience is how long to keep trying a server that is unreachable, restarting or
	// overloaded. The default is 30 s.
	Patience time.Duration
	// HTTPClient sends the requests. It defaults to [http.DefaultClient]. Give it no Timeout,
	// since streams and waits last as long as their run.
	HTTPClient *http.Client
}

// Graph is a graph on a server. It is safe for concurrent use.
type Graph struct {
	id, url  string
	patience time.Duration
	// The credentials are inside these, where printing a Graph does not show them.
	send   func(*http.Request) (*http.Response, error)
	redact func(string) string
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

// New checks config, and does not reach the server. The error names every problem found.
func New(config Config) (*Graph, error) {
	header, secrets := http.Header{"Content-Type": {"application/json"}}, []string{}
	var problems []error
	add := func(name, value string) {
		if value = strings.TrimSpace(value); !headerName.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl) {
			problems = append(problems, fmt.Errorf("- the header %q cannot be sent: check its name, and remove any line break from its value", name))
		} else if value != "" {
			header.Set(name, value)
			// A server may quote a token without its scheme, such as "Bearer".
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:], "[redacted]")
		}
	}
	for name, value := range config.Headers {
		add(name, value)
	}
	add("X-Api-Key", config.APIKey)
	address := strings.TrimRight(strings.TrimSpace(config.BaseURL), "/")
	if u, err := url.Parse(address); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || strings.ContainsAny(address, "@?#") {
		problems = append(problems, errors.New("- Config.BaseURL is not a plain address: write it like http://localhost:2024, with any credentials in APIKey or Headers"))
	}
	if config.Graph == "" {
		problems = append(problems, errors.New(`- Config.Graph is empty: give the graph's id on the server, such as "agent"`))
	}
	if config.Patience < 0 {
		problems = append(problems, errors.New("- Config.Patience is negative: give a positive time, or zero for the default"))
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("the remote graph is not valid:\n%w", errors.Join(problems...))
	}
	client := new(*cmp.Or(config.HTTPClient, http.DefaultClient))
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Graph{
		id: config.Graph, url: address, patience: cmp.Or(config.Patience, 30*time.Second), redact: strings.NewReplacer(secrets...).Replace,
		send: func(r *http.Request) (*http.Response, error) {
			for name, values := range header {
				r.Header.Set(name, values[0])
			}
			return client.Do(r)
		},
	}, nil
}

// ID returns Config.Graph.
func (g *Graph) ID() string { return g.id }
