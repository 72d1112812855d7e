package compact

import (
	"slices"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/tokens"
)

const gap = "\n[... left out ...]\n"

// Head returns the first n characters of text.
func Head(text string, n int) string {
	for i := range text {
		if n <= 0 {
			return text[:i]
		}
		n--
	}
	return text
}

func tail(text string, n int) string {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return text[start:]
}

// clip fits text in room tokens by leaving out its middle.
func clip(text string, room int) string {
	if tokens.Text(text) <= room {
		return text
	}
	chars := room*tokens.CharsPerToken - len(gap)
	return Head(text, chars-chars/3) + gap + tail(text, chars/3)
}

// Share returns the largest size to which items can be limited, so that together they
// fit in room. Small items leave their spare room to the large ones.
func Share(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return Unbounded
}
