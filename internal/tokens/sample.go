package tokens

const (
	// maxRate is a token for each character, as in Chinese or base64.
	maxRate = CharsPerToken
	// trusted is the size from which a prompt's own text outweighs the chat template.
	trusted = 500
)

// Sample is one prompt's size as estimated here and as its provider reported it. The
// zero Sample corrects nothing.
type Sample struct {
	Estimated int `json:"estimated"`
	Reported  int `json:"reported"`
}

// Rate is how many real tokens to expect for each estimated one. It is at least 1.
func (s Sample) Rate() float64 {
	if s.Estimated <= 0 || s.Reported <= s.Estimated {
		return 1
	}
	excess := float64(s.Reported-s.Estimated) / float64(max(s.Estimated, trusted))
	return min(1+excess, maxRate)
}

// Correct returns the real size to expect of a prompt with the given estimate. For one
// that has grown from the sample, only the growth is a guess.
func (s Sample) Correct(estimate int) int {
	if s.Reported <= 0 || estimate < s.Estimated {
		return int(float64(estimate) * s.Rate())
	}
	grown := s.Reported + int(float64(estimate-s.Estimated)*s.Rate())
	// A server that cuts prompts reports what was left of them.
	return max(grown, estimate*3/4)
}
