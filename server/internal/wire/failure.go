package wire

import "strings"

// Failure returns an error's text without the stack of a panic, which is for the log only.
// It works on text, since that is all that a checkpoint keeps of an error.
func Failure(text string) string {
	text, _, _ = strings.Cut(text, "\n\ngoroutine ")
	return text
}
