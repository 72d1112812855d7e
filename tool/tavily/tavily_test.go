package tavily_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
	"github.com/deepstep-go/deepstep/tool/tavily"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key, query = "tvly-secret", `{"query":"tides"}`

// search makes one call, which a mock on loopback answers.
func search(ctx context.Context, t *testing.T, config tavily.Config, args string, mock http.HandlerFunc) (string, error) {
	t.Helper()
	server := httptest.NewTLSServer(mock)
	defer server.Close()
	t.Setenv("TAVILY_API_KEY", key+"\r\n")
	config.BaseURL, config.HTTPClient = server.URL+"/", server.Client()
	searcher, err := tavily.New(config)
	require.NoError(t, err)
	content, err := searcher.Call(ctx, model.ToolCall{Args: json.RawMessage(args)})
	return model.Message{Content: content}.Text(), err
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

type page map[string]any

func found(t *testing.T, pages ...page) http.HandlerFunc {
	body, err := json.Marshal(map[string]any{"results": pages, "answer": nil, "response_time": 0.5})
	require.NoError(t, err)
	return answer(http.StatusOK, string(body))
}

func TestRequest(t *testing.T) {
	for want, c := range map[string]struct {
		config tavily.Config
		args   string
	}{
		`{"query":"tides","max_results":5}`: {args: query},
		`{"query":"a \"b\"","topic":"news","time_range":"week","max_results":2,"search_depth":"fast","include_domains":["a.example"],"exclude_domains":["b.example"]}`: {
			tavily.Config{MaxResults: 2, Depth: "fast", IncludeDomains: []string{"a.example"}, ExcludeDomains: []string{"b.example"}},
			`{"query":"a \"b\"","topic":"news","time_range":"week"}`,
		},
	} {
		text, err := search(t.Context(), t, c.config, c.args, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.JSONEq(t, want, string(body))
			assert.Equal(t, []string{"POST", "/search", "Bearer " + key, "application/json"},
				[]string{r.Method, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Content-Type")})
			fmt.Fprint(w, `{"results":[]}`)
		})
		require.NoError(t, err)
		assert.Contains(t, text, "Nothing was found")
	}
}

func TestResultsAreCompact(t *testing.T) {
	text, err := search(t.Context(), t, tavily.Config{MaxResults: 2}, query, found(t,
		page{"title": "A\n", "url": "https://a.example", "content": "One.\n\n2. Two\x1b.", "published_date": "Mon, 5 May 2025", "score": 0.9},
		page{"title": "B", "url": "https://b.example", "content": "Three.", "published_date": nil},
		page{"title": "One too many"}))
	require.NoError(t, err)
	assert.Equal(t, "1. A (Mon, 5 May 2025)\nhttps://a.example\nOne. 2. Two .\n\n2. B\nhttps://b.example\nThree.", text)
}

func TestResultsShareTheRoom(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for limit, config := range map[int]tavily.Config{4000: {}, 1000: {MaxOutput: 1000}} {
		text, err := search(t.Context(), t, config, query, found(t,
			page{"title": long, "url": "https://a.example", "content": long},
			page{"title": "Unfit", "url": "https://b.example/" + long, "content": "x"},
			page{"title": "C", "url": "https://c.example", "content": long},
			page{"title": "D", "url": "https://d.example", "content": "Short and whole."}))
		require.NoError(t, err)
		assert.LessOrEqual(t, utf8.RuneCountInString(text), limit)
		assert.Greater(t, utf8.RuneCountInString(text), limit-40)
		lines := strings.Split(text, "\n")
		assert.InDelta(t, len(lines[2]), len(lines[6]), 2)
		assert.Equal(t, []string{"3. D", "https://d.example", "Short and whole.", "", "[1 more did not fit.]"}, lines[8:])
	}
}

func TestFailuresAdviseAndHideTheKey(t *testing.T) {
	detail := `{"detail":{"error":"Not for ` + strings.Repeat(key+" ", 200) + `"}}`
	for want, mock := range map[string]http.HandlerFunc{
		"key was refused": answer(401, detail),
		"400; change the query. The service says: Not for [hidden]": answer(400, detail),
		"422; change the query":        answer(422, `{"detail":[{"msg":"x"}]}`),
		"429; there were too many":     answer(429, detail),
		"432; the account may not":     answer(432, detail),
		"433; the account may not":     answer(433, detail),
		"502; try again later":         answer(502, "<html>"+key),
		"not a list of search results": answer(200, "<html>"+key),
		"wrong BaseURL":                answer(200, "{}"),
		"larger than 8 MiB":            answer(200, strings.Repeat(" ", 9<<20)),
		"cannot be reached":            func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, err := search(t.Context(), t, tavily.Config{}, query, mock)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "tvly")
		assert.Less(t, len(err.Error()), 500)
		assert.Equal(t, want == "key was refused", tool.IsFatal(err))
	}
}

func TestTimeoutAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	_, err := search(ctx, t, tavily.Config{Timeout: 100 * time.Millisecond}, query, hang)
	require.EqualError(t, err, "the search got no answer in 100ms")
	_, err = search(ctx, t, tavily.Config{}, query, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	assert.ErrorIs(t, err, context.Canceled)
}

func TestBadArgumentsCostNoSearch(t *testing.T) {
	for _, args := range []string{`{"query":" "}`, `{"query":"a","topic":"sport"}`} {
		_, err := search(t.Context(), t, tavily.Config{}, args, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
		assert.Error(t, err)
	}
}

func TestConfigIsChecked(t *testing.T) {
	t.Setenv("TAVILY_API_KEY", "")
	_, err := tavily.New(tavily.Config{})
	require.ErrorIs(t, err, tavily.ErrNoKey)
	t.Setenv("TAVILY_API_KEY", key)
	for want, config := range map[string]tavily.Config{
		"stray character": {APIKey: key + "\u200b"}, "BaseURL": {BaseURL: "localhost"}, "1 to 20": {MaxResults: 21},
		"at least 1000": {MaxOutput: 999}, "Depth": {Depth: "deep"}, "Timeout": {Timeout: -1},
	} {
		_, err := tavily.New(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key)
	}
}
