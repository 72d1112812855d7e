package tavily

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/excerpt"
)

const (
	maxTitle, maxDate = 100, 30
	// leastExtract is the room without which a page is not worth listing.
	leastExtract = 40
	// noteRoom fits the note on pages left out.
	noteRoom = 30
)

// render lists pages, best first, in at most limit characters. Addresses stay whole,
// and the extracts share the room that is left.
func render(pages []page, limit int) string {
	if len(pages) == 0 {
		return "Nothing was found. Try other or fewer words."
	}
	var heads, extracts []string
	room := limit - noteRoom
	for _, p := range pages {
		head := fmt.Sprintf("%d. %s", len(heads)+1, clip(oneLine(p.Title), maxTitle))
		if p.Published != "" {
			head += " (" + clip(oneLine(p.Published), maxDate) + ")"
		}
		head += "\n" + oneLine(p.URL) + "\n"
		if left := room - length(head) - len("\n\n"); left >= leastExtract*(len(heads)+1) {
			room, heads, extracts = left, append(heads, head), append(extracts, oneLine(p.Content))
		}
	}
	var entries []string
	for i, extract := range share(extracts, room) {
		entries = append(entries, heads[i]+extract)
	}
	if omitted := len(pages) - len(heads); omitted > 0 {
		entries = append(entries, fmt.Sprintf("[%d more did not fit.]", omitted))
	}
	return strings.Join(entries, "\n\n")
}

// share cuts texts to fit room together. What a short one does not need goes to the rest.
func share(texts []string, room int) []string {
	order := make([]int, len(texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(length(texts[a]), length(texts[b])) })
	for done, i := range order {
		texts[i] = clip(texts[i], room/(len(texts)-done))
		room -= length(texts[i])
	}
	return texts
}

func length(text string) int { return utf8.RuneCountInString(text) }

func clip(text string, limit int) string { return excerpt.Chars(text, limit, "…") }

// oneLine also keeps a page from posing as the next result.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
