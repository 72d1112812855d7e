package anthropic

import (
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
)

// maxMarks is the API's limit for one request.
const maxMarks = 4

// mark is a place in a request up to which the prompt can be cached.
type mark = *sdk.CacheControlEphemeralParam

// marks gathers the places that are worth one.
type marks struct {
	system []bool // for each block of the system prompt, whether it asks
	asked  []mark // the conversation's blocks that ask

	// tail ends what the next request will repeat, and previousTail ended the last
	// request. The API looks only 20 blocks back from a mark, which one turn of many
	// calls can exceed.
	tail, previousTail mark
}

func (m *marks) ask(cache bool, b block) {
	if cache {
		m.asked = append(m.asked, b.GetCacheControl())
	}
}

// set marks the most useful places.
func (m *marks) set(params *sdk.MessageNewParams) {
	wanted := []mark{m.tail, m.stablePrefix(params)}
	for i, asks := range slices.Backward(m.system) {
		if asks {
			wanted = append(wanted, &params.System[i].CacheControl)
		}
	}
	slices.Reverse(m.asked)
	wanted = append(append(wanted, m.asked...), m.previousTail)

	left := maxMarks
	for _, place := range wanted {
		if place != nil && place.Type == "" && left > 0 {
			*place = sdk.NewCacheControlEphemeralParam()
			left--
		}
	}
}

// stablePrefix is the end of the tools and the system prompt, short of the first
// block that asks for a mark: that one, such as memory, changes by itself.
func (m *marks) stablePrefix(params *sdk.MessageNewParams) mark {
	end := slices.Index(m.system, true)
	if end < 0 {
		end = len(m.system)
	}
	switch {
	case end > 0:
		return &params.System[end-1].CacheControl
	case len(params.Tools) > 0:
		return &params.Tools[len(params.Tools)-1].OfTool.CacheControl
	}
	return nil
}
