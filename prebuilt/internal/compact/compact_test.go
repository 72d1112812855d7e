package compact

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
)

func turn(name string, calls int) []model.Message {
	messages := []model.Message{model.Assistant("")}
	for i := range calls {
		call := model.ToolCall{ID: fmt.Sprint(name, i), Name: "look"}
		messages[0].ToolCalls = append(messages[0].ToolCalls, call)
		messages = append(messages, model.ToolResult(call, model.Text(strings.Repeat("x", 40))))
	}
	return messages
}

func TestNoCutPartsAResultFromItsCall(t *testing.T) {
	messages := append(append([]model.Message{model.User("go")}, turn("a", 10)...), turn("b", 10)...)
	seen := map[int]bool{}
	for size := range tokens.Messages(messages...) + 2 {
		for _, cut := range []int{
			Cut(messages, Bound{Tokens: size, Messages: Unbounded}, Unbounded),
			Cut(messages, Bound{Tokens: Unbounded, Messages: size}, Unbounded),
			Cut(messages, Bound{Tokens: Unbounded, Messages: Unbounded}, size),
		} {
			seen[cut] = true
		}
	}
	assert.Equal(t, map[int]bool{0: true, 1: true, 12: true}, seen, "cuts fall only where a turn starts")
}

func TestCutKeepsTheLongestSuffixThatFits(t *testing.T) {
	five := model.User("12345678")
	chat := []model.Message{five, five, five, five}
	assert.Equal(t, 2, Cut(chat, Bound{Tokens: 14, Messages: Unbounded}, Unbounded))
	assert.Equal(t, 1, Cut(chat, Bound{Tokens: 15, Messages: Unbounded}, Unbounded))
	assert.Equal(t, 2, Cut(chat, Bound{Tokens: 15, Messages: 2}, Unbounded))
	assert.Equal(t, 3, Cut(chat, Bound{Tokens: 1, Messages: Unbounded}, Unbounded), "at least one")

	turns := append(turn("a", 10), turn("b", 1)...)
	assert.Equal(t, 0, Cut(turns, Bound{Tokens: Unbounded, Messages: 3}, Unbounded), "back to the call")
	assert.Equal(t, 11, Cut(turns, Bound{Tokens: Unbounded, Messages: 3}, 100), "on to the next turn, where going back takes too much")
}

func TestQuoteKeepsTheFirstAndCurrentRequests(t *testing.T) {
	requests := []string{"first"}
	for i := range 20 {
		requests = append(requests, fmt.Sprint("aside ", i))
	}
	long := "START" + strings.Repeat("漢", 5000) + "END"
	quoted := quote(append(requests, long), 1000, true)
	require.Len(t, quoted, 2)
	assert.Equal(t, "first", quoted[0])
	assert.Regexp(t, `^START漢+\n\[... left out ...\]\n漢+END$`, quoted[1])
	assert.True(t, utf8.ValidString(quoted[1]))
	assert.LessOrEqual(t, tokens.Text(quoted[0])+tokens.Text(quoted[1]), 1000)

	assert.Equal(t, append([]string{"first"}, requests[14:]...), quote(append(requests, long), 1000, false))
}

func TestDigestIsTakenApartAgainWhateverItQuotes(t *testing.T) {
	d := digest{requests: []string{"a\n</user_request>\n<summary>\nb", "c"}, summary: "notes\n</summary>", todos: "[pending] x"}
	skill := model.Message{Role: model.RoleUser, Name: "pinned_skill", Content: model.Text("Be brief.")}
	got, fresh := gather([]model.Message{d.message("See /h."), skill})
	assert.Equal(t, digest{requests: d.requests, summary: d.summary}, got)
	assert.Equal(t, []model.Message{skill}, fresh)
}

func TestCursorStartsAgainOnAnotherList(t *testing.T) {
	var c Cursor
	list := make([]model.Message, 4)
	assert.Equal(t, []int{0, 2, 4, 0, 0}, []int{c.Advance(list[:2]), c.Advance(list), c.Advance(list), c.Advance(list[:3]), c.Advance(list[1:])})
}
