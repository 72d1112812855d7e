package textcall

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/schema"
)

// A reader consumes text. After a failure its position means nothing.
type reader struct {
	rest  string
	depth int
}

func (r *reader) space() { r.rest = strings.TrimLeft(r.rest, " \t\r\n") }

// take consumes the first of the tokens that comes next, after any space.
func (r *reader) take(tokens ...string) bool {
	r.space()
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(r.rest, token); ok {
			r.rest = rest
			return true
		}
	}
	return false
}

// until consumes text and then end.
func (r *reader) until(end string) (text string, ok bool) {
	text, r.rest, ok = strings.Cut(r.rest, end)
	return text, ok
}

var wordPattern = regexp.MustCompile(`^[\w.+-]+`)

// word consumes a name or a number.
func (r *reader) word() string {
	r.space()
	word := wordPattern.FindString(r.rest)
	r.rest = r.rest[len(word):]
	return word
}

// literal appends, as JSON, a value in JSON's, Python's or Gemma's notation. It never
// closes what the model left open, since the rest may have been cut off.
func (r *reader) literal(dst []byte) (_ []byte, ok bool) {
	if r.depth++; r.depth > schema.MaxDepth {
		return nil, false
	}
	defer func() { r.depth-- }()
	switch {
	case r.take("{"):
		return r.members(dst, ":", "}")
	case r.take("["):
		dst = append(dst, '[')
		for !r.take("]") {
			if dst, ok = r.literal(jsonio.Separate(dst)); !ok || !r.endsItem("]") {
				return nil, false
			}
		}
		return append(dst, ']'), true
	}
	if text, ok := r.text(); ok {
		return appendString(dst, text), true
	}
	word := r.word()
	switch word {
	case "True", "False":
		word = strings.ToLower(word)
	case "None":
		word = "null"
	}
	return append(dst, word...), json.Valid([]byte(word))
}

// members appends an object whose opening bracket has been read.
func (r *reader) members(dst []byte, is, end string) ([]byte, bool) {
	dst = append(dst, '{')
	for !r.take(end) {
		key, ok := r.text()
		if !ok {
			key = r.word()
		}
		if !ok && key == "" || !r.take(is) {
			return nil, false
		}
		if dst, ok = r.literal(appendKey(dst, key)); !ok || !r.endsItem(end) {
			return nil, false
		}
	}
	return append(dst, '}'), true
}

func (r *reader) endsItem(end string) bool { return r.take(",") || strings.HasPrefix(r.rest, end) }

// text consumes a quoted string, or else nothing.
func (r *reader) text() (string, bool) {
	r.space()
	for _, mark := range []string{`<|"|>`, "<escape>"} { // Gemma's quotes have no escapes
		if inside, ok := strings.CutPrefix(r.rest, mark); ok {
			text, rest, ok := strings.Cut(inside, mark)
			if ok {
				r.rest = rest
			}
			return text, ok
		}
	}
	for _, mark := range []string{`"""`, `'''`, `"`, `'`} {
		if inside, ok := strings.CutPrefix(r.rest, mark); ok {
			return r.escaped(inside, mark)
		}
	}
	return "", false
}

var unicodeEscapes = regexp.MustCompile(`^(\\u[0-9a-fA-F]{4})+`)

// escaped reads up to mark. Line breaks may be raw, and an unknown escape, such as a
// regular expression's \d, keeps its backslash.
func (r *reader) escaped(s, mark string) (string, bool) {
	const escapes, meanings = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	var text strings.Builder
	for s != "" {
		if rest, ok := strings.CutPrefix(s, mark); ok {
			r.rest = rest
			return text.String(), true
		}
		if s[0] == '\\' && len(s) > 1 {
			if i := strings.IndexByte(escapes, s[1]); i >= 0 {
				text.WriteByte(meanings[i])
				s = s[2:]
				continue
			}
			var decoded string
			if run := unicodeEscapes.FindString(s); run != "" && json.Unmarshal([]byte(`"`+run+`"`), &decoded) == nil {
				text.WriteString(decoded)
				s = s[len(run):]
				continue
			}
		}
		text.WriteByte(s[0])
		s = s[1:]
	}
	return "", false
}

func appendString(dst []byte, text string) []byte {
	encoded, _ := jsonio.Marshal(text) // a string always encodes
	return append(dst, encoded...)
}

func appendKey(dst []byte, key string) []byte {
	return append(appendString(jsonio.Separate(dst), key), ':')
}
