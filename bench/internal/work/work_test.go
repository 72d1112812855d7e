package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneWrongItemIsCaught(t *testing.T) {
	squares, records := Squares(3), LookedUp(3)
	squares.Numbers[2]++
	records.Texts[1] = Record(0)
	assert.EqualError(t, squares.match(Squares(3)), `item 2 is "5", not "4"`)
	assert.ErrorContains(t, records.match(LookedUp(3)), "item 1 is")
}

func TestScriptStopsAtAWrongRecord(t *testing.T) {
	assert.Len(t, Record(7), 1024)
	calls, _ := Lookups(5)(3, Record(0))
	assert.Equal(t, []Call{{"call-1", ToolName, `{"n":1}`}}, calls)

	for _, wrong := range []string{Record(1), Record(0)[:1000], ""} {
		calls, answer := Lookups(5)(3, wrong)
		assert.Empty(t, calls)
		assert.NotEqual(t, Done, answer)
	}
}
