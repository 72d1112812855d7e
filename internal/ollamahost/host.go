// Package ollamahost finds an Ollama server, for the provider and for the commands
// that look after one.
package ollamahost

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Padding is what the ollama command trims from a variable's value.
const Padding = " \t\r\n\"'"

// errBadHost does not quote the address, which may hold a password.
var errBadHost = errors.New("the address in OLLAMA_HOST or Config.BaseURL is not valid; " +
	"write [http[s]://][USER:PASSWORD@]HOST[:PORT][/PATH], with the password percent-encoded")

// Parse reads an address, or OLLAMA_HOST if that is empty, as the ollama command
// does, except that it keeps credentials, and refuses a bad address rather than
// fall back to the default.
func Parse(address string) (*url.URL, error) {
	address = strings.Trim(cmp.Or(address, os.Getenv("OLLAMA_HOST")), Padding)
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		address = "[" + address + "]"
	}

	var defaultPort string
	switch {
	case address == "ollama.com":
		address = "https://ollama.com"
	case !strings.Contains(address, "://"):
		address, defaultPort = "http://"+address, "11434"
	}

	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errBadHost
	}
	// A raw /, ? or # in a password moves the rest of it to where errors show it.
	if strings.Contains(u.Path, "@") || u.RawQuery != "" || u.Fragment != "" {
		return nil, errBadHost
	}

	port := cmp.Or(u.Port(), defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && port != "" {
		return nil, errBadHost
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(dialable(u.Hostname()), port), ":")
	return u, nil
}

// dialable turns "every interface", which a server's OLLAMA_HOST often says,
// into loopback.
func dialable(host string) string {
	switch host {
	case "", "0.0.0.0":
		return "127.0.0.1"
	case "::":
		return "::1"
	default:
		return host
	}
}
