package wire

import (
	"unicode"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
)

const (
	// A prompt was cut if the server read less than cutShare of its floor, and at
	// least cutGap tokens less.
	cutShare = 0.9
	cutGap   = 256
)

// checkCut compares the server's count with the prompt's floor.
func checkCut(floor int, usage *model.Usage) error {
	if usage == nil || usage.InputTokens == 0 {
		return nil
	}
	// Some gateways leave the cached part out of the count.
	read := usage.InputTokens + usage.CachedTokens
	if float64(read) < cutShare*float64(floor) && floor-read >= cutGap {
		return &model.CutError{Sent: floor, Read: usage.InputTokens}
	}
	return nil
}

// checkFit refuses a prompt that is over the declared window, since a cut of less
// than half does not show in the usage, and some gateways report none.
func (s *Server) checkFit(req model.Request, floor int) error {
	if s.window == 0 {
		return nil
	}
	// The floor holds down the usual estimate where the text is mostly padding.
	if size := min(tokens.Request(req), 3*floor+tokens.Tools(req.Tools)); size > s.window {
		return &model.OverflowError{Tokens: size, Window: s.window}
	}
	return nil
}

// floorOf is the fewest tokens that a tokenizer is likely to make of req. It leaves
// out what a chat template may drop or rewrite: thinking, media and schemas.
func floorOf(req model.Request) int {
	n := floorOfContent(req.System)
	for message := range req.Conversation() {
		n += floorOfContent(message.Content)
		for _, call := range message.ToolCalls {
			n += floorOfText(string(call.Args))
		}
	}
	for _, tool := range req.Tools {
		n += floorOfText(tool.Description)
	}
	return n
}

func floorOfContent(content model.Content) (n int) {
	for _, block := range content {
		if block.Type == model.BlockText {
			n += floorOfText(block.Text)
		}
	}
	return n
}

// floorOfText counts a token for each word, and more for a long one. Spaces,
// punctuation and escapes count for nothing, since one token can hold dozens.
func floorOfText(text string) (n int) {
	const (
		perToken = 12 // letters
		dense    = 4  // what a digit or an ideograph weighs, in letters
		firstCJK = 0x2E80
	)
	room, escaped := 0, false
	for _, r := range text {
		weight := 1
		switch {
		case escaped || !unicode.In(r, unicode.L, unicode.M, unicode.Nd):
			room, escaped = 0, r == '\\' && !escaped
			continue
		case r >= firstCJK || unicode.IsDigit(r):
			weight = dense
		}
		if room < weight {
			n, room = n+1, perToken
		}
		room -= weight
	}
	return n
}
