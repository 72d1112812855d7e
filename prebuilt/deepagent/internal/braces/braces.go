// Package braces expands the {a,b} of a glob. A brace may span slashes, so it has
// to go before a glob is matched one name at a time.
package braces

import (
	"fmt"
	"strings"
)

// maxAlternatives bounds what braces, which multiply, may expand to.
const maxAlternatives = 1000

// Expand returns the brace-free forms of a valid glob.
func Expand(glob string) ([]string, error) {
	forms := expand(nil, glob)
	if len(forms) > maxAlternatives {
		return nil, fmt.Errorf("the glob has over %d alternatives. Use fewer braces", maxAlternatives)
	}
	return forms, nil
}

func expand(forms []string, glob string) []string {
	var choices []string
	depth, open, start := 0, 0, 0
	for i := 0; i < len(glob) && len(forms) <= maxAlternatives; i++ {
		switch c := glob[i]; {
		case c == '[':
			i += max(strings.IndexByte(glob[i:], ']'), 0)
		case c == '{':
			if depth++; depth == 1 {
				open, start = i, i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, glob[start:i]), i+1
		case c == '}':
			if depth--; depth == 0 {
				for _, choice := range append(choices, glob[start:i]) {
					forms = expand(forms, glob[:open]+choice+glob[i+1:])
				}
				return forms
			}
		}
	}
	return append(forms, glob)
}
