// Package excerpt keeps the start of a long text, and marks the cut.
package excerpt

import (
	"strings"
	"unicode/utf8"
)

// Chars cuts text to limit characters, the mark included.
func Chars(text string, limit int, mark string) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:max(0, limit-utf8.RuneCountInString(mark))]) + mark
}

// Bytes cuts text to the whole characters in limit bytes, and adds the mark after them.
func Bytes(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + mark
}
