package delta

import "bytes"

const (
	// slack is how far from the expected place the ends of the two strings are
	// tried against each other. It spans a length header that changed size.
	slack = 8
	// anchor is how many equal bytes make a match near the expected place.
	anchor = 8
	// maxHops bounds the matches taken on such slight evidence: among similar
	// lines they could follow a wrong alignment to the end.
	maxHops = 4
	// minSearch is the least unmatched text that is worth indexing the base for.
	minSearch = 48
)

// match says that size bytes of the target at to equal those of the base at from.
type match struct{ from, to, size int }

type matcher struct {
	base, target []byte
	matches      []match // in target order, not overlapping
}

// findMatches works inwards from both ends, which settles an append or a single
// edit by comparison alone, and then searches for what lies between.
func findMatches(base, target []byte) []match {
	m := matcher{base: base, target: target}
	for range maxHops {
		next, ok := m.resume()
		if !ok {
			break
		}
		m.matches = append(m.matches, next)
	}
	tail := m.tail()
	m.search(tail.to)
	if tail.size > 0 {
		m.add(tail)
	}
	return m.matches
}

// reached returns where the last match ends, in the base and in the target.
func (m *matcher) reached() (from, to int) {
	if len(m.matches) == 0 {
		return 0, 0
	}
	last := m.matches[len(m.matches)-1]
	return last.from + last.size, last.to + last.size
}

// resume looks for a match that starts just after the last one.
func (m *matcher) resume() (match, bool) {
	from, to := m.reached()
	for i := to; i <= min(to+slack, len(m.target)-anchor); i++ {
		for j := from; j <= min(from+slack, len(m.base)-anchor); j++ {
			if size := commonPrefix(m.base[j:], m.target[i:]); size >= anchor {
				return match{j, i, size}, true
			}
		}
	}
	return match{}, false
}

// tail returns a match near the end of both strings, or an empty one at the end.
func (m *matcher) tail() match {
	_, to := m.reached()
	for i := len(m.target); i >= max(len(m.target)-slack, to+anchor); i-- {
		for j := len(m.base); j >= max(len(m.base)-slack, anchor); j-- {
			if size := commonSuffix(m.base[:j], m.target[to:i]); size >= anchor {
				return match{j - size, i - size, size}
			}
		}
	}
	return match{to: len(m.target)}
}

// search matches the target up to end against any part of the base.
func (m *matcher) search(end int) {
	_, to := m.reached()
	gap := end - to
	if gap < minSearch || len(m.base) < window {
		return
	}
	// A small gap in a large base has little to gain, so it gets a sparse
	// index: one that still finds any match of a quarter of the gap.
	index := newIndex(m.base, max(window, min(gap/4, len(m.base)/gap)))
	for to+window <= end {
		from, ok := index.find(m.target[to:])
		if !ok {
			to++
			continue
		}
		size := commonPrefix(m.base[from:], m.target[to:end])
		m.add(match{from, to, size})
		to += size
	}
}

// add extends next backwards and appends it. It may take over earlier matches,
// which repairs the false starts that repetitive text causes, but by no more
// than its own size, which keeps the total work linear.
func (m *matcher) add(next match) {
	_, reached := m.reached()
	back := commonSuffix(m.base[:next.from], m.target[max(0, reached-next.size):next.to])
	next = match{next.from - back, next.to - back, next.size + back}

	for len(m.matches) > 0 {
		last := &m.matches[len(m.matches)-1]
		if last.size = min(last.size, next.to-last.to); last.size >= anchor {
			break
		}
		m.matches = m.matches[:len(m.matches)-1]
	}
	m.matches = append(m.matches, next)
}

// chunks are the steps in which a comparison narrows down on a difference. The
// large ones run at the speed of memory.
var chunks = [...]int{1024, 32, 1}

func commonPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for _, chunk := range chunks {
		for n+chunk <= limit && bytes.Equal(a[n:n+chunk], b[n:n+chunk]) {
			n += chunk
		}
	}
	return n
}

func commonSuffix(a, b []byte) int {
	i, j := len(a), len(b)
	for _, chunk := range chunks {
		for min(i, j) >= chunk && bytes.Equal(a[i-chunk:i], b[j-chunk:j]) {
			i, j = i-chunk, j-chunk
		}
	}
	return len(a) - i
}
