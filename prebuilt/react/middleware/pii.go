package middleware

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
)

// PIIKind names a kind of personal data.
type PIIKind string

// The kinds that have a built-in detector.
const (
	PIIEmail      PIIKind = "email"
	PIICreditCard PIIKind = "credit_card"
	PIIIP         PIIKind = "ip"
	PIIMACAddress PIIKind = "mac_address"
	PIIURL        PIIKind = "url"
)

// PIIStrategy says what becomes of personal data.
type PIIStrategy string

// The strategies.
const (
	// PIIRedact leaves the kind's name: [REDACTED_EMAIL].
	PIIRedact PIIStrategy = "redact"
	// PIIMask leaves at most the last four letters or digits: **** **** **** 1111.
	PIIMask PIIStrategy = "mask"
	// PIIHash leaves the start of its SHA-256: <email_hash:1a2b3c4d>. Equal values
	// stay equal, and whoever can guess a value can confirm it.
	PIIHash PIIStrategy = "hash"
	// PIIBlock fails the run with a *PIIError.
	PIIBlock PIIStrategy = "block"
)

// PIIConfig configures PII. Only Kind is required.
type PIIConfig struct {
	// Kind is a built-in kind, or with Detect a name of your own.
	Kind PIIKind
	// Detect, unless nil, returns the start and end of each match in bytes, as a
	// regexp's FindAllStringIndex does.
	Detect func(text string) [][]int
	// Strategy is PIIRedact by default.
	Strategy PIIStrategy

	// SkipInput leaves the user's messages alone.
	SkipInput bool
	// Output covers the text and thinking of replies, and ToolCalls the strings in
	// their calls' arguments. With either, a reply is streamed whole once it is clean.
	Output, ToolCalls bool
	// ToolResults covers the text of tools' results and errors.
	ToolResults bool
}

// PIIError means that PIIBlock found personal data. It does not hold the data.
type PIIError struct {
	Kind  PIIKind
	Count int
}

func (e *PIIError) Error() string {
	return fmt.Sprintf("found personal data of the kind %q (%d in all): send new input without it, or use a Strategy other than PIIBlock", e.Kind, e.Count)
}

// Retryable tells retry policies that the data will still be there.
func (*PIIError) Retryable() bool { return false }

type piiFilter struct {
	config PIIConfig
	// checked holds the id of the newest message that the input check has passed.
	checked state.Handle[string, string]
}

// PII keeps one kind of personal data from the model, and on request out of its
// replies and the tools' results.
//
// Replies and results are cleaned before they are saved or streamed. Input is not:
// it is already in the thread's earlier checkpoints, and in the events about them,
// before any middleware runs. To prevent that, pass it through [PIIConfig.Clean] first.
func PII(config PIIConfig) react.Middleware { return newPIIFilter(config) }

func newPIIFilter(config PIIConfig) *piiFilter {
	if config.Strategy = cmp.Or(config.Strategy, PIIRedact); config.Detect == nil {
		config.Detect = piiDetectors[config.Kind]
	}
	return &piiFilter{config, state.Value[string]("pii_checked["+string(config.Kind)+"]", state.Private)}
}

var piiKindName = regexp.MustCompile(`^\w+$`)

// Validate implements react.Validator.
func (f *piiFilter) Validate([]model.ToolSpec) error {
	switch c := f.config; {
	case !piiKindName.MatchString(string(c.Kind)):
		return fmt.Errorf("the Kind is %q: use a built-in one, or a name of letters, digits and underscores", c.Kind)
	case c.Detect == nil:
		return fmt.Errorf("the Kind %q has no built-in detector: set Detect", c.Kind)
	case !slices.Contains([]PIIStrategy{PIIRedact, PIIMask, PIIHash, PIIBlock}, c.Strategy):
		return fmt.Errorf("unknown Strategy %q: use PIIRedact, PIIMask, PIIHash or PIIBlock", c.Strategy)
	case c.SkipInput && !c.Output && !c.ToolCalls && !c.ToolResults:
		return errors.New("SkipInput leaves nothing to check: set Output, ToolCalls or ToolResults")
	}
	return nil
}

// Clean applies the strategy to any text. With PIIBlock, the error is a *PIIError and
// the text is redacted.
func (c PIIConfig) Clean(text string) (string, error) {
	f := newPIIFilter(c)
	if err := f.Validate(nil); err != nil {
		return "", err
	}
	pass := piiPass{config: &f.config}
	text = pass.text(text)
	return text, pass.err()
}

// piiPass cleans the parts of one thing, and remembers what it has found.
type piiPass struct {
	config *PIIConfig
	found  int
	misuse error
}

func (p *piiPass) err() error {
	if p.misuse == nil && p.found > 0 && p.config.Strategy == PIIBlock {
		return &PIIError{p.config.Kind, p.found}
	}
	return p.misuse
}

func (p *piiPass) text(text string) string {
	spans := slices.Clone(p.config.Detect(text))
	if len(spans) == 0 {
		return text
	}
	if slices.ContainsFunc(spans, func(s []int) bool { return len(s) < 2 || s[0] < 0 || s[1] < s[0] || s[1] > len(text) }) {
		p.found, p.misuse = p.found+1, errors.New("the function Detect returned a match that is not a start and an end within the text")
		return ""
	}
	slices.SortFunc(spans, slices.Compare)
	var clean strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		start, end := spans[i][0], spans[i][1]
		for i++; i < len(spans) && spans[i][0] < end; i++ {
			end = max(end, spans[i][1])
		}
		if start < end {
			clean.WriteString(text[done:start])
			clean.WriteString(p.standIn(text[start:end]))
			done, p.found = end, p.found+1
		}
	}
	return clean.String() + text[done:]
}

func (p *piiPass) standIn(value string) string {
	switch p.config.Strategy {
	case PIIMask:
		return maskPII(value)
	case PIIHash:
		sum := sha256.Sum256([]byte(value))
		return fmt.Sprintf("<%s_hash:%x>", p.config.Kind, sum[:4])
	default:
		return "[REDACTED_" + strings.ToUpper(string(p.config.Kind)) + "]"
	}
}

// maskPII keeps the punctuation, and the end if that is no more than a quarter.
func maskPII(value string) string {
	runes := []rune(value)
	shown := min(4, len(runes)/4)
	for i, r := range slices.Backward(runes) {
		if unicode.IsLetter(r) || unicode.IsNumber(r) {
			if shown--; shown < 0 {
				runes[i] = '*'
			}
		}
	}
	return string(runes)
}
