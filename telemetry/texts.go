package telemetry

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// The most bytes that a span keeps of each.
const (
	maxName    = 256
	maxError   = 2 << 10
	maxText    = 16 << 10
	maxHistory = 64 << 10
)

// texts makes text fit for export.
type texts struct {
	content bool
	mask    *strings.Replacer
}

func newTexts(config Config) *texts {
	var forms []string
	for _, secret := range append(secretsInEnv(), config.Secrets...) {
		if secret != "" {
			// In a call's arguments it is escaped, in one of two ways.
			encoded, _ := json.Marshal(secret)
			quoted := strconv.Quote(secret)
			forms = append(forms, secret, string(encoded[1:len(encoded)-1]), quoted[1:len(quoted)-1])
		}
	}
	// One secret may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, "[secret]")
	}
	return &texts{content: config.Content || contentRequested(), mask: strings.NewReplacer(pairs...)}
}

// clean masks secrets before it cuts, so that no half of one is left. Invalid UTF-8
// would fail the export of a whole batch.
func (t *texts) clean(text string, limit int) string {
	if text = t.mask.Replace(text); len(text) > limit {
		text = text[:limit] + "... [" + strconv.Itoa(len(text)-limit) + " more bytes]"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (t *texts) name(text string) string { return t.clean(text, maxName) }
