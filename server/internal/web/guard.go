package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard decides who may call.
type Guard struct {
	APIKey       string
	Authenticate func(*http.Request) (user string, err error)
	Authorize    func(ctx context.Context, user, resource, action string) (owner string, err error)
	// Hosts and Origins are in lower case.
	Hosts, Origins []string
}

// Open reports whether callers need not say who they are.
func (g *Guard) Open() bool { return g.APIKey == "" && g.Authenticate == nil }

// Loopback reports whether a host, with or without a port, is this machine's own.
func Loopback(address string) bool {
	host := hostOf(address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && ip.Unmap().IsLoopback())
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

// checkHost keeps other machines from an open server, and also a web page whose own
// name has been pointed at this machine.
func (g *Guard) checkHost(r *http.Request) error {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && g.Open() && !local.IP.IsLoopback() {
		return Errorf(http.StatusForbidden, "this server answers on loopback only: give it an API key or an authenticator")
	}
	if (g.Open() || len(g.Hosts) > 0) && !Loopback(r.Host) && !slices.Contains(g.Hosts, hostOf(r.Host)) {
		return Errorf(http.StatusForbidden, "this server does not answer to the host %.100q: use localhost, or add the name to its hosts", r.Host)
	}
	return nil
}

// checkOrigin refuses a web page from elsewhere, and tells the browser of one that is
// allowed. It reports whether that is all that the request asked.
func (g *Guard) checkOrigin(w http.ResponseWriter, r *http.Request) (answered bool, _ error) {
	origin, header := r.Header.Get("Origin"), w.Header()
	header.Add("Vary", "Origin")
	if slices.Contains(g.Origins, strings.ToLower(origin)) {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
		header.Set("Access-Control-Expose-Headers", "Location, Content-Location, Retry-After, X-Pagination-Next, X-Pagination-Total")
		if r.Method != http.MethodOptions {
			return false, nil
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
		return true, nil
	}
	switch site := r.Header.Get("Sec-Fetch-Site"); {
	case site == "same-origin" || site == "none":
		return false, nil
	case linked(r):
		return false, nil
	case site == "":
		if page, err := url.Parse(origin); origin == "" || (err == nil && strings.EqualFold(page.Host, r.Host)) {
			return false, nil
		}
	}
	return false, Errorf(http.StatusForbidden, "a page from the origin %.100q may not call this server: add it to the server's origins", origin)
}

// linked reports whether a page elsewhere has sent the browser's window here.
func linked(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Method == http.MethodGet &&
		r.Header.Get("Sec-Fetch-Dest") == "document" && r.Header.Get("Origin") == ""
}

// authenticate returns the caller, who has no name if it holds the key or needs none.
func (g *Guard) authenticate(r *http.Request) (user string, _ error) {
	given, wanted := sha256.Sum256([]byte(r.Header.Get("X-Api-Key"))), sha256.Sum256([]byte(g.APIKey))
	if g.Open() || (g.APIKey != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1) {
		return "", nil
	}
	if g.Authenticate == nil {
		return "", Errorf(http.StatusUnauthorized, "the API key is missing or wrong: send it in the header x-api-key")
	}
	// The error is not passed on, since it may quote the credential.
	if user, err := g.Authenticate(r); err == nil && user != "" {
		return user, nil
	}
	return "", Errorf(http.StatusUnauthorized, "the credentials are missing or wrong: sign in again")
}

func (g *Guard) authorize(ctx context.Context, user, resource, action string) (owner string, err error) {
	if g.Authorize == nil {
		return user, nil
	}
	if owner, err = g.Authorize(ctx, user, resource, action); err != nil {
		return "", Errorf(http.StatusForbidden, "you may not %s %s: %v", action, resource, err)
	}
	return owner, nil
}
