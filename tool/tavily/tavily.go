// Package tavily gives an agent web search through the Tavily API.
//
// It is tested against a mock of that API, and has never met the hosted service.
package tavily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/tool"
)

var (
	// ErrNoKey means that neither Config.APIKey nor TAVILY_API_KEY is set.
	ErrNoKey = errors.New("tavily: there is no API key: set TAVILY_API_KEY, or Config.APIKey")
	// ErrBadKey means that the service refused the key. It fails the run, since no
	// model can mend it.
	ErrBadKey = errors.New("tavily: the API key was refused: check TAVILY_API_KEY, or Config.APIKey")
)

const (
	defaultResults, mostResults = 5, 20
	defaultOutput               = 4000
	// leastPerResult has room for a title, a usual address and a sentence.
	leastPerResult = 200
	defaultTimeout = time.Minute
)

// Config tunes the search. The zero value works if TAVILY_API_KEY is set.
type Config struct {
	// APIKey defaults to the variable TAVILY_API_KEY.
	APIKey string
	// BaseURL defaults to https://api.tavily.com.
	BaseURL string
	// MaxResults is how many pages a search returns: 5 by default, and at most 20.
	MaxResults int
	// MaxOutput caps what the model gets from one search, in characters. The default
	// is 4,000, or about 1,000 tokens; the least is 200 for each result.
	MaxOutput int
	// Depth is "basic", "advanced", "fast" or "ultra-fast". Empty leaves it to Tavily.
	Depth string
	// IncludeDomains and ExcludeDomains limit where results come from.
	IncludeDomains, ExcludeDomains []string
	// Timeout limits one search. Zero means a minute.
	Timeout time.Duration
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
}

type searchArgs struct {
	Query     string `json:"query" jsonschema:"A few keywords, or one short question"`
	Topic     string `json:"topic,omitempty"`
	TimeRange string `json:"time_range,omitempty" jsonschema:"Only pages this recent"`
}

// New returns the tool web_search. It makes no request until the tool is called.
func New(config Config) (*tool.Tool, error) {
	config.APIKey = strings.TrimSpace(cmp.Or(config.APIKey, os.Getenv("TAVILY_API_KEY")))
	config.BaseURL = strings.TrimRight(cmp.Or(config.BaseURL, "https://api.tavily.com"), "/")
	config.MaxResults = cmp.Or(config.MaxResults, defaultResults)
	config.MaxOutput = cmp.Or(config.MaxOutput, defaultOutput)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.HTTPClient = cmp.Or(config.HTTPClient, http.DefaultClient)
	config.IncludeDomains, config.ExcludeDomains = slices.Clone(config.IncludeDomains), slices.Clone(config.ExcludeDomains)
	if err := config.check(); err != nil {
		return nil, err
	}
	return tool.New("web_search", "Search the web. Returns titles, addresses and extracts. Ask about one thing at a time.", config.search,
		tool.ReadOnly(),
		tool.Refine(func(s *jsonschema.Schema) {
			s.Properties["topic"].Enum = []any{"general", "news", "finance"}
			s.Properties["time_range"].Enum = []any{"day", "week", "month", "year"}
		})), nil
}

var depths = []string{"basic", "advanced", "fast", "ultra-fast"}

func (c Config) check() error {
	base, err := url.Parse(c.BaseURL)
	switch {
	case c.APIKey == "":
		return ErrNoKey
	case strings.ContainsFunc(c.APIKey, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("tavily: the API key has a space or a stray character in it: copy it again")
	case err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return errors.New("tavily: Config.BaseURL is not valid: write it like https://host")
	case c.MaxResults < 1 || c.MaxResults > mostResults:
		return fmt.Errorf("tavily: Config.MaxResults is %d: use 1 to %d", c.MaxResults, mostResults)
	case c.MaxOutput < c.MaxResults*leastPerResult:
		return fmt.Errorf("tavily: Config.MaxOutput is %d: use at least %d, or lower MaxResults", c.MaxOutput, c.MaxResults*leastPerResult)
	case c.Depth != "" && !slices.Contains(depths, c.Depth):
		return fmt.Errorf("tavily: Config.Depth is %q: use one of %q", c.Depth, depths)
	case c.Timeout < 0:
		return errors.New("tavily: Config.Timeout is negative: use zero for a minute")
	}
	return nil
}

func (c Config) search(ctx context.Context, args searchArgs) (string, error) {
	if args.Query = oneLine(args.Query); args.Query == "" {
		return "", errors.New("the query is empty; say what to search for")
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	pages, err := c.post(limited, request{args, c.MaxResults, c.Depth, c.IncludeDomains, c.ExcludeDomains})
	switch {
	case err == nil:
		return render(pages[:min(len(pages), c.MaxResults)], c.MaxOutput), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fmt.Errorf("the search got no answer in %v", c.Timeout)
	case errors.Is(err, ErrBadKey):
		return "", tool.Fatal(ErrBadKey)
	}
	// A server may quote the key, so it goes before the text is cut.
	return "", errors.New(clip(strings.ReplaceAll(err.Error(), c.APIKey, "[hidden]"), maxErrorText))
}
