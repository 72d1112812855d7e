package filetools_test

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// oneFile is a backend in which every path is the same stream.
type oneFile struct {
	backend.Backend
	open func() io.Reader
}

func holding(content string) oneFile {
	return oneFile{open: func() io.Reader { return strings.NewReader(content) }}
}

func (oneFile) List(context.Context, string) ([]backend.Entry, error) { return nil, backend.ErrNotDir }

func (f oneFile) Open(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(f.open()), nil
}

func TestRead(t *testing.T) {
	files := map[string]string{
		"/f":     "a\nb\n\nd\ne\nf\ng\nh\ni\nj\nk\n",
		"/long":  strings.Repeat("é", 10_001) + "\nnext\nlast",
		"/blank": " \n\n",
		"/png":   "\x89PNG\x00",
	}
	onEachBackend(t, files, func(t *testing.T, s *session) {
		read := func(offset, limit int) string {
			return s.call("read_file", args{"file_path": "/f", "offset": offset, "limit": limit})
		}
		assert.Equal(t, " 9  i\n10  j\n11  k", read(8, 3))
		assert.Equal(t, "2  b\n3  \n\n[Lines 2-3 of 11. Continue with offset=3]", read(1, 2))
		assert.Contains(t, read(-1, 1), "1  a\n\n[offset was negative")
		assert.Contains(t, read(0, 0), "limit is 0")
		assert.Contains(t, s.call("read_file", args{"file_path": "/blank"}), "empty")

		row := strings.Repeat("é", 5000)
		assert.Equal(t, "  1  "+row+"\n1.1  "+row+"\n1.2  é\n  2  next\n\n[Lines 1-2 of 3. Continue with offset=2]",
			s.call("read_file", args{"file_path": "/long", "limit": 2}))

		assert.Contains(t, s.fail("read_file", args{"file_path": "/f", "offset": 11}), "from 0 to 10")
		assert.Contains(t, s.fail("read_file", args{"file_path": "/f", "offset": 1e30}), "from 0 to 10")
		assert.Contains(t, s.fail("read_file", args{"file_path": "/png"}), "binary")
		assert.Contains(t, s.fail("read_file", args{"file_path": "/"}), "is a directory")
	})
}

func TestReadDefaultsToAHundredLines(t *testing.T) {
	s := newSession(t.Context(), t, holding(strings.Repeat("x\n", 101)), 0)
	assert.Contains(t, s.call("read_file", args{"file_path": "f"}), "Lines 1-100 of 101.")
}

func TestReadCutsAtAWholeLine(t *testing.T) {
	s := newSession(t.Context(), t, holding("short\n"+strings.Repeat("x", 20_000)), 12_000)
	assert.Equal(t, "1  short\n\n[Lines 1-1 of 2. Continue with offset=1]", s.call("read_file", args{"file_path": "f"}))
}

var (
	nextOffset = regexp.MustCompile(`offset=([\d.]+)]$`)
	numbered   = regexp.MustCompile(`(?m)^ *(\d+)(?:\.\d+)?  (.*)$`)
)

// readAll follows the footers to the end and joins the rows into lines.
func readAll(t require.TestingT, s *session, maxOutput, limit int) (lines []string) {
	for offset := 0.0; ; {
		page := s.call("read_file", args{"file_path": "f", "offset": offset, "limit": limit})
		require.LessOrEqual(t, utf8.RuneCountInString(page), maxOutput)
		rows := numbered.FindAllStringSubmatch(page, -1)
		require.NotEmpty(t, rows)
		for _, row := range rows {
			if row[1] != strconv.Itoa(len(lines)) {
				lines = append(lines, "")
			}
			lines[len(lines)-1] += row[2]
		}
		next := nextOffset.FindStringSubmatch(page)
		if next == nil {
			return lines
		}
		offset, _ = strconv.ParseFloat(next[1], 64)
	}
}

func TestPagingReachesAllOfAHugeLine(t *testing.T) {
	var huge strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&huge, "%09dé", i)
	}
	lines := []string{"before", huge.String(), "after"}
	for _, maxOutput := range []int{1000, 8000, 80_000} {
		s := newSession(t.Context(), t, holding(strings.Join(lines, "\n")), maxOutput)
		assert.Equal(t, lines, readAll(t, s, maxOutput, 100))
	}
}

func TestPagingLosesNothing(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		unit := rapid.SampledFrom([]string{"a", "é", "😀 ", "\rb"}).Draw(t, "unit")
		return strings.Repeat(unit, rapid.SampledFrom([]int{0, 1, 85, 169, 170, 171, 340, 5000}).Draw(t, "count"))
	})
	rapid.Check(t, func(t *rapid.T) {
		lines := append([]string{"first"}, rapid.SliceOfN(line, 0, 8).Draw(t, "lines")...)
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		content := strings.Join(lines, ending)
		if lines[len(lines)-1] == "" || rapid.Bool().Draw(t, "final newline") {
			content += ending
		}
		maxOutput := rapid.IntRange(500, 12_000).Draw(t, "cap")
		s := newSession(t.Context(), t, holding(content), maxOutput)
		require.Equal(t, lines, readAll(t, s, maxOutput, rapid.IntRange(1, 5).Draw(t, "limit")))
	})
}

func TestAFailedReadIsNotAShortFile(t *testing.T) {
	s := newSession(t.Context(), t, oneFile{open: func() io.Reader {
		return iotest.TimeoutReader(strings.NewReader("one\ntwo\n"))
	}}, 0)
	assert.Contains(t, s.fail("read_file", args{"file_path": "f"}), "timeout")
	assert.Contains(t, s.fail("grep", args{"pattern": "three"}), "timeout")
}

// endless repeats a block, from its start on every read.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestMemoryIsFlat(t *testing.T) {
	for _, unit := range []string{"many short lines\n", "one long line "} {
		block := endless(strings.Repeat(unit, 4096))
		s := newSession(t.Context(), t, oneFile{open: func() io.Reader { return io.LimitReader(block, 64<<20) }}, 0)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.call("read_file", args{"file_path": "f"})
		s.call("grep", args{"pattern": "line", "output_mode": "count"})
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20), unit)
	}
}
