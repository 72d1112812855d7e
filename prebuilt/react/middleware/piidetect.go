package middleware

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var piiDetectors = map[PIIKind]func(string) [][]int{
	PIIEmail:      findPattern(`[\pL\pN_][\pL\pM\pN._%+'-]*@(?:[\pL\pM\pN-]+\.)+(?:[A-Za-z]{2,}|\pL{2,})`),
	PIIMACAddress: findPattern(`(?i)\b(?:(?:[0-9a-f]{2}:){5}[0-9a-f]{2}|(?:[0-9a-f]{2}-){5}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4})\b`),
	// With a scheme, with www, or a host with a path. Closing punctuation is the sentence's.
	PIIURL:        findPattern(`(?i)\b(?:[a-z][a-z0-9+]*://|www\.|(?:[a-z0-9-]+\.)+[a-z]{2,}/)[^\s<>"]*[^\s<>"'.,;:!?)\]}]`),
	PIICreditCard: findCards,
	PIIIP:         findIPs,
}

func findPattern(pattern string) func(string) [][]int {
	compiled := regexp.MustCompile(pattern)
	return func(text string) [][]int { return compiled.FindAllStringIndex(text, -1) }
}

var (
	digitGroups   = regexp.MustCompile(`\d{3,}`)
	cardSeparator = []string{" ", "-", "\u00a0", "\u202f"}
)

// findCards tries every run of groups, since a card may stand beside other numbers,
// such as its security code.
func findCards(text string) (spans [][]int) {
	groups := digitGroups.FindAllStringIndex(text, -1)
	for i, first := range groups {
		// Other first digits are not the card networks', but are a timestamp's.
		if lead := text[first[0]]; lead < '2' || lead > '6' || first[1]-first[0] < 4 {
			continue
		}
		digits := ""
		for j := i; j < len(groups) && len(digits) < 19; j++ {
			if j > i && !slices.Contains(cardSeparator, text[groups[j-1][1]:groups[j][0]]) {
				break
			}
			if digits += text[groups[j][0]:groups[j][1]]; len(digits) >= 13 && len(digits) <= 19 && passesLuhn(digits) {
				spans = append(spans, []int{first[0], groups[j][1]})
			}
		}
	}
	return spans
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2/10 + digit*2%10
		}
		sum += digit
	}
	return sum%10 == 0
}

var (
	dottedNumbers = regexp.MustCompile(`\d+(?:\.\d+){3,}`)
	colonWords    = regexp.MustCompile(`\w*(?::\w*){2,}(?:\.\d+)*`)
)

func findIPs(text string) (spans [][]int) {
	for _, span := range dottedNumbers.FindAllStringIndex(text, -1) {
		if _, err := netip.ParseAddr(text[span[0]:span[1]]); err == nil {
			spans = append(spans, span)
		}
	}
	for _, span := range colonWords.FindAllStringIndex(text, -1) {
		// A label may come before it and a colon after, as in "host:fe80::1: refused".
		afterLabel := span[0] + strings.IndexByte(text[span[0]:], ':') + 1
		for _, try := range [][]int{span, {span[0], span[1] - 1}, {afterLabel, span[1]}, {afterLabel, span[1] - 1}} {
			if (try[1] == span[1] || text[try[1]] == ':') && isIPv6(text[try[0]:try[1]]) {
				spans = append(spans, try)
				break
			}
		}
	}
	return spans
}

// isIPv6 passes over code that happens to parse, such as x[1::2] or face::add.
func isIPv6(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil && len(text) >= len("fe80::1") && strings.ContainsAny(text, "0123456789")
}
