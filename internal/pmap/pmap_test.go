package pmap_test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/internal/pmap"
)

// TestMain makes the property tests repeatable. Set RAPID_SEED to vary them.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	m.Run()
}

// version is a Map beside a plain map that had the same edits.
type version struct {
	got    pmap.Map
	want   map[string]any
	edited []string
}

func (v *version) set(key string) {
	v.got, v.want[key] = v.got.Set(key, len(v.edited)), len(v.edited)
	v.edited = append(v.edited, key)
}

func (v *version) delete(key string) {
	if _, ok := v.want[key]; ok {
		v.edited = append(v.edited, key)
	}
	v.got = v.got.Delete(key)
	delete(v.want, key)
}

func (v *version) keys(prefix string) (keys []string) {
	for key := range v.want {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (v *version) check(t *rapid.T, prefix string) {
	var keys []string
	for key, value := range v.got.Prefix(prefix) {
		if found, _ := v.got.Get(key); value != v.want[key] || found != value {
			t.Fatalf("key %q: Prefix gives %v and Get %v, want %v", key, value, found, v.want[key])
		}
		keys = append(keys, key)
	}
	require.Equal(t, v.keys(prefix), keys, "prefix %q", prefix)
	require.Len(t, v.want, v.got.Len())
}

func TestAgreesWithPlainMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		// Octal keys share many prefixes, and no key has an 8.
		randomKey := func() string { return strconv.FormatInt(random.Int64N(1<<13), 8) }
		prefixes := rapid.StringOfN(rapid.RuneFrom([]rune("012345678")), 0, 4, -1)

		v := version{want: map[string]any{}}
		var history []version
		for range rapid.IntRange(1, 6).Draw(t, "rounds") {
			history = append(history, version{v.got, maps.Clone(v.want), v.edited})
			for range rapid.SampledFrom([]int{0, 1, 40, 300, 2500}).Draw(t, "sets") {
				v.set(randomKey())
			}
			for range rapid.SampledFrom([]int{0, 1, 300}).Draw(t, "deletes") {
				v.delete(randomKey())
			}
			// Deleting a run of neighbours empties whole nodes of the tree.
			for _, key := range v.keys(prefixes.Draw(t, "deleted prefix")) {
				v.delete(key)
			}
			for range 5 {
				v.check(t, prefixes.Draw(t, "prefix"))
			}
		}

		v.check(t, "")
		for _, old := range history {
			old.check(t, "")
			changed, ok := v.got.ChangedSince(old.got)
			if !ok && len(v.edited) > 1<<14 {
				continue // So long a trail may have been cut.
			}
			require.True(t, ok)
			require.Equal(t, slices.Compact(slices.Sorted(slices.Values(v.edited[len(old.edited):]))), changed)
		}
	})
}

// A prefix that sorts between two keys must lead to the second, even when the
// two are in different nodes.
func TestPrefixSeeksIntoEveryGap(t *testing.T) {
	const n = 5000
	var m pmap.Map
	for i := range n {
		m = m.Set(strconv.Itoa(i)+"/file", i)
	}
	for i := 0; i < n; i += 3 {
		m = m.Delete(strconv.Itoa(i) + "/file")
	}
	for i := range n {
		want := map[string]any{}
		if i%3 != 0 {
			want[strconv.Itoa(i)+"/file"] = i
		}
		require.Equal(t, want, maps.Collect(m.Prefix(strconv.Itoa(i)+"/")))
	}
}

func TestChangedSinceKnowsOnlyAncestors(t *testing.T) {
	base := pmap.Collect(maps.All(map[string]any{"a": 1}))
	left, right := base.Set("b", 2), base.Set("c", 3)
	for name, pair := range map[string][2]pmap.Map{
		"sibling":    {left, right},
		"descendant": {base, left},
		"collected":  {base, {}},
		"emptied":    {{}, base},
	} {
		_, ok := pair[0].ChangedSince(pair[1])
		require.False(t, ok, name)
	}
}

func TestLongTrailIsCut(t *testing.T) {
	first := pmap.Map{}.Set("key", 0)
	m := first
	for i := range 20_000 {
		next := m.Set("key", i)
		if changed, ok := next.ChangedSince(m); ok {
			require.Equal(t, []string{"key"}, changed)
		}
		m = next
	}
	_, ok := m.ChangedSince(first)
	require.False(t, ok)
}
