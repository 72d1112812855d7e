// Package wire holds what the adapters share: addresses and keys, headers, the
// meaning of failures, and the gathering of a streamed reply.
package wire

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// errWebPage comes from a web app that answers every path with its front page.
var errWebPage = errors.New("it answered with a web page, so the address is not that of the API")

// Service is a kind of server.
type Service struct {
	// Provider is its name in a model string.
	Provider string
	// URL is its address unless the variable URLVar has another.
	URL, URLVar string
	KeyVar      string
	// Hosted means that the key belongs to the service's own address, and is
	// needed there.
	Hosted bool
}

// Settings is the part of a Config that every adapter has.
type Settings struct {
	BaseURL, APIKey string
	Window          int
	Headers         map[string]string
	HTTPClient      *http.Client
}

// Server is one model at one address. It is the HTTP client of a provider's SDK.
type Server struct {
	Service
	Name string
	// Base may hold a password, so errors show Address.
	Base *url.URL
	Key  string
	// Own says that Base is where the service or the environment puts it.
	Own bool

	window  int
	headers map[string]string
	client  http.Client
	issuer  string
}

// Connect checks the settings and fills them from the environment. It does not
// use the network.
func Connect(service Service, name string, set Settings) (*Server, error) {
	s := &Server{Service: service, Name: name, window: set.Window, client: *cmp.Or(set.HTTPClient, http.DefaultClient)}
	// A redirect would take the key's header along to another host.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if err := s.configure(set); err != nil {
		return nil, fmt.Errorf("%s: %w", service.Provider, err)
	}
	if s.Key == "" && s.AtHome() {
		return nil, s.badKey("there is no key")
	}
	sum := sha256.Sum256([]byte(s.Provider + " " + s.Base.Host + " " + name))
	s.issuer = fmt.Sprintf("application/vnd.deepstep.signature; issuer=%x", sum[:6])
	return s, nil
}

func (s *Server) configure(set Settings) (err error) {
	if strings.TrimSpace(s.Name) == "" {
		return errors.New("the model's name is empty")
	}
	if set.Window < 0 {
		return fmt.Errorf("Config.Window is %d; it must not be negative", set.Window)
	}
	if s.headers, err = CheckHeaders("Config", set.Headers); err != nil {
		return err
	}

	usual := cmp.Or(Env(s.URLVar), s.URL)
	if s.Base, err = s.parse(cmp.Or(trim(set.BaseURL), usual)); err != nil {
		return err
	}
	own, err := url.Parse(usual)
	s.Own = err == nil && own.Scheme == s.Base.Scheme && strings.EqualFold(own.Host, s.Base.Host)

	s.Key = trim(set.APIKey)
	if s.Key == "" && (s.Own || !s.Hosted) {
		s.Key = Env(s.KeyVar)
	}
	if !validValue(s.Key) {
		return fmt.Errorf("the key in %s or Config.APIKey has a line break or control character inside it; copy it again", s.KeyVar)
	}
	return nil
}

// parse does not quote the address, which may hold a password.
func (s *Server) parse(address string) (*url.URL, error) {
	if address == "" {
		return nil, fmt.Errorf("the server's address is missing; give a base URL, such as http://127.0.0.1:8080/v1, or set %s", s.URLVar)
	}
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" ||
		strings.Contains(u.Path, "@") || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("the base URL, or %s, is not valid; "+
			"write http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], with the password percent-encoded", s.URLVar)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	return u, nil
}

// AtHome says that the server is the hosted service itself.
func (s *Server) AtHome() bool {
	home, _ := url.Parse(s.URL)
	return s.Hosted && strings.EqualFold(s.Base.Hostname(), home.Host)
}

// Env returns a variable without what an edited .env file leaves around it.
func Env(name string) string { return trim(os.Getenv(name)) }

func trim(value string) string { return strings.Trim(value, " \t\r\n\"'\ufeff") }

// Address returns Base without its credentials.
func (s *Server) Address() string {
	return (&url.URL{Scheme: s.Base.Scheme, Host: s.Base.Host, Path: s.Base.Path}).String()
}

// Window returns the smaller of the declared window and the one that the server
// told, leaving out a zero.
func (s *Server) Window(told int) int {
	return min(cmp.Or(s.window, told), cmp.Or(told, s.window))
}

// Do sends req. It reports a failed status itself, as a *Failure, because the
// SDKs understand only their own service's error bodies.
func (s *Server) Do(req *http.Request) (*http.Response, error) {
	resp, err := s.client.Do(AddHeaders(req, s.headers))
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, ReadFailure(resp)
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		resp.Body.Close()
		return nil, errWebPage
	}
	return resp, nil
}
