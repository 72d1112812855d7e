// Package tokens estimates sizes in tokens, since few providers will count them.
package tokens

import "github.com/deepstep-go/deepstep/model"

// CharsPerToken is the usual rate for English prose and code.
const CharsPerToken = 4

const (
	perMessage = 3
	perMedium  = 85
)

// Text estimates a text.
func Text(text string) int { return ofChars(chars(text)) }

// chars counts characters. It runs on every prompt, so it passes over ASCII eight
// bytes at a time.
func chars[T ~string | ~[]byte](text T) (n int) {
	for len(text) >= 8 {
		word := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
		if word&0x8080808080808080 != 0 {
			break
		}
		n, text = n+8, text[8:]
	}
	for range string(text) {
		n++
	}
	return n
}

func ofChars(n int) int { return (n + CharsPerToken - 1) / CharsPerToken }

// Content estimates the body of a message, or a system prompt.
func Content(content model.Content) (n int) {
	for _, block := range content {
		if block.Type == model.BlockText || block.Type == model.BlockThinking {
			n += Text(block.Text)
		} else {
			n += perMedium
		}
	}
	return n
}

// Messages estimates messages, with their tool calls.
func Messages(messages ...model.Message) (n int) {
	for i := range messages {
		n += perMessage + Content(messages[i].Content)
		for _, call := range messages[i].ToolCalls {
			n += ofChars(len(call.Name)+chars(call.Args)) + Text(call.MalformedArgs)
		}
	}
	return n
}

// Tools estimates the descriptions and schemas of tools.
func Tools(tools []model.ToolSpec) (n int) {
	for _, t := range tools {
		n += ofChars(len(t.Name) + chars(t.Description) + chars(t.Parameters))
	}
	return n
}

// Request estimates a whole prompt.
func Request(req model.Request) int {
	return Content(req.System) + Tools(req.Tools) + Messages(req.Before...) + Messages(req.Messages...) + Messages(req.After...)
}
