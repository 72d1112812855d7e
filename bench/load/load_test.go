package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) != "" {
		main()
		return
	}
	m.Run()
}

func TestASmallBurst(t *testing.T) {
	*runs, *pace = 5, 0
	var out strings.Builder
	require.NoError(t, bench(t.Context(), &out))
	assert.Regexp(t, `(?s)open at once.* 5\n.*none lost +5\d\d\n`, out.String())
}

func TestAnyLostOrRepeatedEventIsNoticed(t *testing.T) {
	var events []string
	add := func(name, data string) { events = append(events, "event: "+name+"\ndata: "+data+"\n\n") }
	for n := range 4 {
		add("values", `{"messages": [{}`+strings.Repeat(", {}", n)+`]}`)
	}
	add("messages", `[{"type": "tool"}, {}]`)
	for token := range strings.SplitAfterSeq(opening+answer("job"), " ") {
		add("messages", fmt.Sprintf(`[{"type": "AIMessageChunk", "content": %q}, {}]`, token))
	}
	add("end", `{"status": "success"}`)
	verdict := func(events ...[]string) error {
		_, err := check(strings.NewReader(strings.Join(slices.Concat(events...), "")), "job", time.Now())
		return err
	}
	require.NoError(t, verdict(events))
	for i := range events {
		require.Error(t, verdict(events[:i], events[i+1:]), i)
		require.Error(t, verdict(events[:i+1], events[i:]), i)
	}
}
