package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

// The usual constants of BM25, and how many times a word in a tool's name counts.
const (
	saturation    = 1.2
	normalization = 0.75
	nameWeight    = 2
)

var (
	// In scripts without spaces each character is a word.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{Lu}\p{Ll}\p{M}]+|\p{N}+|[\p{Lo}\p{M}]+`)
	hump = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
)

// stems gives a word in camel case both whole and in parts, for the sake of both
// GitHub and listIssues.
func stems(text string) (found []string) {
	for _, whole := range word.FindAllString(text, -1) {
		forms := strings.Fields(hump.ReplaceAllString(whole, "$1$3 $2$4"))
		if len(forms) > 1 {
			forms = append(forms, whole)
		}
		for _, w := range forms {
			if w = strings.ToLower(w); !english.IsStopWord(w) {
				found = append(found, english.Stem(w, false))
			}
		}
	}
	return found
}

// wordIndex ranks by BM25 over each tool's name, group, description and argument names.
type wordIndex struct {
	// counts holds, for each stem, how often each entry has it.
	counts  map[string]map[int]float64
	lengths []float64
	mean    float64
}

func indexWords(entries []entry) *wordIndex {
	x := &wordIndex{counts: map[string]map[int]float64{}}
	for i, e := range entries {
		spec := e.Spec()
		var arguments struct{ Properties map[string]json.RawMessage }
		_ = json.Unmarshal(spec.Parameters, &arguments) // a tool without them is found by the rest
		texts := append(slices.Repeat([]string{spec.Name}, nameWeight), e.group, spec.Description)
		found := stems(strings.Join(slices.AppendSeq(texts, maps.Keys(arguments.Properties)), " "))
		for _, stem := range found {
			if x.counts[stem] == nil {
				x.counts[stem] = map[int]float64{}
			}
			x.counts[stem][i]++
		}
		x.lengths = append(x.lengths, float64(len(found)))
		x.mean += float64(len(found)) / float64(len(entries))
	}
	return x
}

func (x *wordIndex) scores(query string) []float64 {
	scores := make([]float64, len(x.lengths))
	for _, stem := range stems(query) {
		having := float64(len(x.counts[stem]))
		rarity := math.Log(1 + (float64(len(scores))-having+0.5)/(having+0.5))
		for i, count := range x.counts[stem] {
			scores[i] += rarity * count * (saturation + 1) / (count + saturation*(1-normalization+normalization*x.lengths[i]/x.mean))
		}
	}
	return scores
}

// best returns up to n of the allowed entries that score above zero, the highest first.
func best(scores []float64, n int, allowed func(int) bool) (entries []int) {
	for i, score := range scores {
		if score > 0 && allowed(i) {
			entries = append(entries, i)
		}
	}
	slices.SortStableFunc(entries, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return entries[:min(n, len(entries))]
}
