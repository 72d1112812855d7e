package ollama

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/internal/ollamahost"
)

// Limiter caps the requests that are at a server at once, for all the models and
// embedders that share it. The others wait their turn in order of arrival. Ollama
// itself would accept them all, and let each one's deadline run in its queue.
//
// The zero value is ready to use. A Limiter must not be copied or changed after
// its first use.
type Limiter struct {
	// PerServer is the cap for each address. It defaults to OLLAMA_NUM_PARALLEL,
	// then to 1, as the server's own setting does.
	PerServer int

	mu    sync.Mutex
	slots map[string]slots
}

// slots holds one value for each request that is at a server.
type slots chan struct{}

func (l *Limiter) slotsOf(address string) (slots, error) {
	size, err := l.size()
	if err != nil {
		return nil, err
	}
	address = strings.TrimRight(strings.Replace(strings.ToLower(address), "//localhost:", "//127.0.0.1:", 1), "/")

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots == nil {
		l.slots = map[string]slots{}
	}
	if l.slots[address] == nil {
		l.slots[address] = make(slots, size)
	}
	return l.slots[address], nil
}

func (l *Limiter) size() (int, error) {
	if l.PerServer < 0 {
		return 0, fmt.Errorf("Limiter.PerServer is %d; it must not be negative", l.PerServer)
	}
	text := strings.Trim(os.Getenv("OLLAMA_NUM_PARALLEL"), ollamahost.Padding)
	if l.PerServer > 0 || text == "" {
		return cmp.Or(l.PerServer, 1), nil
	}
	size, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("OLLAMA_NUM_PARALLEL is %q; set it to how many requests the server runs at once, such as 4", text)
	}
	return max(int(size), 1), nil
}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) release() { <-s }
