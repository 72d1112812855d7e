package trusttest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/tool"
)

type credential string

const secret credential = "sk-live-4f9a1c"

// bank is a loopback service that takes payments, and tells how many it has for a key.
type bank struct {
	URL string
	// dedupes makes it honour idempotency keys. intercept, unless nil, gets the first
	// payment, and says whether it is booked.
	dedupes   bool
	intercept func() (booked bool)

	mu       sync.Mutex
	asked    []string
	payments []string
}

func (b *bank) open(t *testing.T) *bank {
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.URL = server.URL
	return b
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := r.Header.Get("Idempotency-Key")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+string(secret):
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodGet:
		fmt.Fprint(w, len(slices.DeleteFunc(slices.Clone(b.payments), func(k string) bool { return k != key })))
	default:
		b.asked = append(b.asked, key)
		intercepted := b.intercept != nil && len(b.asked) == 1
		if (!intercepted || b.intercept()) && (!b.dedupes || !slices.Contains(b.payments, key)) {
			b.payments = append(b.payments, key)
		}
		if intercepted {
			w.WriteHeader(http.StatusBadGateway)
		}
	}
}

// counts returns how many payments were asked for, under how many keys, and booked.
func (b *bank) counts() [3]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return [3]int{len(b.asked), len(slices.Compact(slices.Clone(b.asked))), len(b.payments)}
}

func send(ctx context.Context, method, url string) (string, error) {
	token, err := graph.RunContextOf[credential](ctx)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	req.Close, req.Header = true, http.Header{"Authorization": {"Bearer " + string(token)}, "Idempotency-Key": {tool.IdempotencyKey(ctx)}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the bank says %d", resp.StatusCode)
	}
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// payTool returns the tool pay, with the named mark.
func payTool(url, mark string) *tool.Tool {
	verified := tool.Postcondition(func(ctx context.Context, _ agenttest.TextArgs) (tool.Finding, error) {
		count, err := send(ctx, http.MethodGet, url)
		return tool.Finding{Holds: count == strconv.Itoa(1), Expected: "1 payment", Seen: count + " payment"}, err
	})
	marks := map[string][]tool.Option{
		"verified": {verified}, "once": {tool.AtMostOnce()}, "asks": {tool.AskIfUnknown()}, "idempotent": {tool.Idempotent()},
	}
	return tool.New("pay", "Pays.", func(ctx context.Context, args agenttest.TextArgs) (string, error) {
		_, err := send(ctx, http.MethodPost, url)
		return "paid " + args.Text, err
	}, marks[mark]...)
}
