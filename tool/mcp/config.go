package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

const defaultTimeout = time.Minute

// Server describes one server. It needs a Name, and either a Command or a URL.
//
// In URL and in the values of Env and Headers, ${NAME} stands for that variable of
// this process, so that a config file need hold no secret. Errors show none of them.
type Server struct {
	// Name starts the name of each of the server's tools.
	Name string `yaml:"name"`

	// Command is a program that speaks MCP on its standard input and output. No shell
	// reads it or its Args.
	Command string   `yaml:"command,omitempty"`
	Args    []string `yaml:"args,omitempty"`
	// Dir is the program's working directory. The default is ours.
	Dir string `yaml:"dir,omitempty"`
	// Env is the program's environment. Of ours it gets only the likes of PATH and HOME.
	Env map[string]string `yaml:"env,omitempty"`

	// URL is the endpoint of a Streamable HTTP server.
	URL string `yaml:"url,omitempty"`
	// Headers go with every request to it.
	Headers map[string]string `yaml:"headers,omitempty"`

	// Tools selects tools by the server's own names for them. Empty means all.
	Tools []string `yaml:"tools,omitempty"`

	// Timeout limits one call, and StartTimeout the time to connect and list the
	// tools. Zero means a minute. In YAML they are written like 30s.
	Timeout      time.Duration `yaml:"timeout,omitempty"`
	StartTimeout time.Duration `yaml:"start_timeout,omitempty"`
}

func (s Server) check() error {
	switch {
	case strings.TrimSpace(s.Name) == "":
		return errors.New("name is empty: give it a short one, which will start the names of its tools")
	case (s.Command == "") == (s.URL == ""):
		return errors.New("set either command or url")
	case s.URL != "" && (len(s.Args) > 0 || len(s.Env) > 0 || s.Dir != ""):
		return errors.New("args, dir and env go with a command, not with a url: remove them")
	case s.Command != "" && len(s.Headers) > 0:
		return errors.New("headers go with a url: give a command its keys in env")
	case s.Timeout < 0 || s.StartTimeout < 0:
		return errors.New("timeout or start_timeout is negative: leave it out for a minute")
	}
	return nil
}

// settle returns the config with its defaults and variables filled in, and the
// texts in it that no error may show.
func (s Server) settle() (_ Server, hidden secrets, err error) {
	if err := s.check(); err != nil {
		return s, nil, err
	}
	s.Timeout, s.StartTimeout = cmp.Or(s.Timeout, defaultTimeout), cmp.Or(s.StartTimeout, defaultTimeout)
	s.Args, s.Env, s.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if key == "" || strings.ContainsAny(key, "=: ") {
				return s, nil, errors.New("a key in env or headers is not a bare name: write NAME: value")
			}
			if values[key], err = hidden.expand(values[key]); err != nil {
				return s, nil, fmt.Errorf("%s: %w", key, err)
			}
			hidden = append(hidden, values[key])
		}
	}
	for _, value := range s.Headers {
		// A server may quote the token without its "Bearer".
		_, credentials, _ := strings.Cut(value, " ")
		hidden = append(hidden, credentials)
	}
	if s.URL == "" {
		return s, hidden, nil
	}
	if s.URL, err = hidden.expand(strings.TrimSpace(s.URL)); err != nil {
		return s, nil, fmt.Errorf("url: %w", err)
	}
	endpoint, err := url.Parse(s.URL)
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return s, nil, errors.New("url is not valid: write it like https://host/mcp")
	}
	password, _ := endpoint.User.Password()
	hidden = append(hidden, endpoint.RequestURI(), endpoint.EscapedPath(), endpoint.User.Username(), password)
	for _, values := range endpoint.Query() {
		hidden = append(hidden, values...)
	}
	return s, hidden, nil
}

// secrets are texts that no error may show.
type secrets []string

var variable = regexp.MustCompile(`\$\{\w+\}`)

// expand fills in the variables of text, and takes their values for secrets.
func (s *secrets) expand(text string) (_ string, err error) {
	text = variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value, ok := os.LookupEnv(name)
		if !ok {
			err = fmt.Errorf("the variable %s is not set: set it, or remove %s", name, reference)
		}
		*s = append(*s, value)
		return value
	})
	return text, err
}

// minSecret spares values such as 1 and "on", whose removal would garble any message.
const minSecret = 4

func (s secrets) hide(text string) string {
	var pairs []string
	// Longest first, since one may start with another.
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return len(b) - len(a) }) {
		if secret = strings.TrimSpace(secret); len(secret) >= minSecret {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
