package delta_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/internal/delta"
)

// TestMain makes the property tests repeatable. Set RAPID_SEED to vary them.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	m.Run()
}

const megabyte = 1 << 20

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// similarLines is hard on a matcher: nearly every window occurs many times.
func similarLines(n int) (text []byte) {
	for i := 0; len(text) < n; i++ {
		text = fmt.Appendf(text, "line %d: the quick brown fox jumps over the lazy dog\n", i)
	}
	return text[:n]
}

type change struct {
	name    string
	target  []byte
	maxSize int
}

func changes(base []byte) []change {
	n, edit := len(base), []byte("<edited>")
	return []change{
		{"same", base, 16},
		{"append", slices.Concat([]byte("head"), base[3:], noise(2, 1000)), 1030},
		{"one edit", slices.Concat([]byte("head"), base[3:n/2], edit, base[n/2+5:n-1], []byte("!")), 50},
		{"three edits", slices.Concat(base[:n/4], edit, base[n/4:n/2], base[n/2+99:n-n/4], edit, base[n-n/4:]), 100},
		{"moved", slices.Concat(base[n/2:], base[n/3:n/2], base[:n/3]), 60},
		{"substring", base[n/3 : n/3+5000], 40},
		{"unrelated", noise(3, n), n + 16},
	}
}

func patchFor(t require.TestingT, base, target []byte) []byte {
	patch := delta.Make(base, target)
	got, err := delta.Apply(base, patch)
	require.NoError(t, err)
	require.True(t, bytes.Equal(target, got), "patch gives another target")
	require.LessOrEqual(t, len(patch), len(target)+16)
	return patch
}

func TestPatchIsAsSmallAsTheChange(t *testing.T) {
	for name, base := range map[string][]byte{
		"noise":    noise(1, megabyte),
		"lines":    similarLines(megabyte),
		"periodic": bytes.Repeat([]byte("period 11. "), megabyte/11),
		"zeros":    make([]byte, megabyte),
	} {
		for _, c := range changes(base) {
			assert.LessOrEqual(t, len(patchFor(t, base, c.target)), c.maxSize, "%s: %s", name, c.name)
		}
	}
}

func TestAnyMixOfOldAndNew(t *testing.T) {
	bases := [][]byte{noise(1, 4000), similarLines(4000), make([]byte, 4000)}
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom(bases).Draw(t, "base")[:rapid.IntRange(0, 4000).Draw(t, "size")]
		var target []byte
		for range rapid.IntRange(0, 10).Draw(t, "pieces") {
			from := rapid.IntRange(0, len(base)).Draw(t, "from")
			to := rapid.IntRange(from, len(base)).Draw(t, "to")
			target = slices.Concat(target, base[from:to], rapid.SliceOf(rapid.Byte()).Draw(t, "new"))
		}
		patchFor(t, base, target)
	})
}

func TestMakeStaysWithinWhatApplyAccepts(t *testing.T) {
	base := noise(1, 1000)
	patchFor(t, base, bytes.Repeat(base, 100))
}

func TestApplyRefuses(t *testing.T) {
	base := noise(1, 1000)
	size := func(n uint64) []byte { return binary.AppendUvarint(nil, n) }
	copying := func(n uint64, jump int64) []byte { return binary.AppendVarint(size(n<<1|1), jump) }
	for name, patch := range map[string][]byte{
		"empty":              nil,
		"huge size":          size(1 << 40),
		"too little":         slices.Concat(size(11), copying(10, 0)),
		"too much":           slices.Concat(size(9), copying(10, 0)),
		"before the base":    slices.Concat(size(10), copying(10, -1)),
		"after the base":     slices.Concat(size(10), copying(10, 991)),
		"jump overflows":     slices.Concat(size(20), copying(10, 0), copying(10, math.MaxInt64)),
		"insert cut short":   slices.Concat(size(3), size(3<<1), []byte("ab")),
		"copy cut short":     slices.Concat(size(3), size(3<<1|1)),
		"base used 100-fold": slices.Concat(size(100_000), copying(1000, 0), bytes.Repeat(copying(1000, -1000), 99)),
	} {
		_, err := delta.Apply(base, patch)
		require.Error(t, err, name)
	}

	_, err := delta.Apply(make([]byte, 129*megabyte), size(512*megabyte+1))
	require.ErrorContains(t, err, "limit of 536870912")
}

func FuzzMake(f *testing.F) {
	lines := similarLines(300)
	f.Add(lines, slices.Concat(lines[150:], lines[:140]))
	f.Fuzz(func(t *testing.T, base, target []byte) { patchFor(t, base, target) })
}

func FuzzApply(f *testing.F) {
	lines := similarLines(300)
	f.Add(lines, delta.Make(lines, slices.Concat(lines[150:], []byte("new"), lines[:140])))
	f.Fuzz(func(t *testing.T, base, patch []byte) {
		target, _ := delta.Apply(base, patch)
		require.LessOrEqual(t, len(target), 4*len(base)+len(patch))
	})
}

func BenchmarkMake(b *testing.B) {
	base := similarLines(megabyte)
	for _, c := range changes(base) {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				delta.Make(base, c.target)
			}
			b.ReportMetric(float64(len(delta.Make(base, c.target))), "patch-B")
		})
	}
}
