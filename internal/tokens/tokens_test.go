package tokens

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/model"
)

func TestCharactersAreCountedWhereverASCIIEnds(t *testing.T) {
	for _, odd := range []string{"", "é", "漢字", "😀", "\xff\x80"} {
		for before := range 20 {
			text := strings.Repeat("a", before) + odd + strings.Repeat("b", 11)
			assert.Equal(t, utf8.RuneCountInString(text), chars(text), text)
			assert.Equal(t, utf8.RuneCountInString(text), chars([]byte(text)), text)
		}
	}
}

func TestRequestCountsEveryPart(t *testing.T) {
	eight := "12345678"
	req := model.Request{
		System:   model.Text(eight),
		Tools:    []model.ToolSpec{{Name: "ab", Description: eight, Parameters: json.RawMessage("{}")}},
		Before:   []model.Message{model.User(eight + "9")},
		Messages: []model.Message{model.Assistant("", model.ToolCall{Name: "ab", Args: json.RawMessage("{}")})},
		After:    []model.Message{{Content: model.Content{{Type: model.BlockImage}}}},
	}
	assert.Equal(t, 2+3+(3+3)+(3+1)+(3+85), Request(req))
}

func TestSampleCorrectsEstimates(t *testing.T) {
	for name, c := range map[string]struct {
		sample         Sample
		estimate, want int
	}{
		"no report":                        {Sample{}, 1000, 1000},
		"dense text that grew":             {Sample{1000, 1500}, 2000, 3000},
		"dense text that was cut":          {Sample{1000, 1500}, 500, 750},
		"light text counts as reported":    {Sample{1000, 800}, 1100, 900},
		"a template does not set a rate":   {Sample{5, 30}, 2005, 2130},
		"a server that cut the prompt":     {Sample{8000, 2000}, 8000, 6000},
		"images do not inflate what's cut": {Sample{1000, 20_000}, 500, 2000},
	} {
		assert.InDelta(t, c.want, c.sample.Correct(c.estimate), 1, name)
	}
}
