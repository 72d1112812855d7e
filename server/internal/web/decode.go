package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// Limits that no setting changes.
const (
	// MaxDepth is how deeply a body may nest.
	MaxDepth = 100
	// MaxPage is the most items in one list, asked for or given.
	MaxPage = 1000
	// MaxMetadata is the most bytes of JSON in the metadata of one thing.
	MaxMetadata = 64 << 10
)

// Unmarshal decodes JSON, refuses unknown fields, and words its errors for a client.
func Unmarshal(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			return Invalid("text follows the JSON value: send one value")
		}
		return nil
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return Invalid("the field %.100s is not supported: leave it out", field)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		where := "the value"
		if mismatch.Field != "" {
			where = fmt.Sprintf("%.100q", mismatch.Field)
		}
		return Invalid("%s cannot be a JSON %.40s: give a value that fits a Go %s", where, mismatch.Value, mismatch.Type.Kind())
	}
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		return Invalid("%.100q is not a time with a zone: give one such as \"2030-01-31T09:00:00Z\"", bad.Value)
	}
	if _, worded := errors.AsType[*Error](err); worded {
		return err
	}
	return Invalid("the JSON is not valid: %.200s", err)
}

// checkText refuses what decoding would alter, or recurse too far into.
func checkText(data []byte) error {
	if !utf8.Valid(data) {
		return Invalid("the body is not UTF-8: encode it so")
	}
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return Invalid("the body nests more than %d deep: flatten it", MaxDepth)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

// Given reports whether a raw field is present and not null.
func Given(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// Metadata is a JSON object whose large integers stay exact.
type Metadata map[string]any

// UnmarshalJSON refuses an object over MaxMetadata.
func (m *Metadata) UnmarshalJSON(data []byte) (err error) {
	if !Given(data) {
		return nil
	}
	if len(data) > MaxMetadata {
		return Invalid("the metadata has %d bytes: keep it under %d", len(data), MaxMetadata)
	}
	if *m, err = jsonvalue.DecodeObject(data); err != nil {
		return Invalid("the metadata is not a JSON object: give one")
	}
	return nil
}

// Over returns old with m's keys, unless that is more than MaxMetadata.
func (m Metadata) Over(old map[string]any) (map[string]any, error) {
	joined := maps.Clone(old)
	maps.Copy(joined, m)
	data, err := json.Marshal(joined)
	if len(m) > 0 && len(data) > MaxMetadata {
		return nil, Invalid("the metadata would have %d bytes: keep it under %d", len(data), MaxMetadata)
	}
	return joined, err
}

// Strings is a list that may be given as its only item.
type Strings []string

// UnmarshalJSON reads a string or a list of them.
func (s *Strings) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(s))
	}
	*s = make(Strings, 1)
	return json.Unmarshal(data, &(*s)[0])
}

// OneOf refuses a value that is neither empty nor among those allowed.
func OneOf[S ~string](field string, value S, allowed ...S) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return Invalid("%s cannot be %.100q: use one of %q", field, value, allowed)
}

// Page is the part of a list that a request asks for.
type Page struct {
	Limit  *int `json:"limit"`
	Offset int  `json:"offset"`
}

// Bounds checks the page. The limit is 10 unless given.
func (p Page) Bounds() (limit, offset int, _ error) {
	if limit = 10; p.Limit != nil {
		limit = *p.Limit
	}
	if limit < 1 || limit > MaxPage || p.Offset < 0 {
		return 0, 0, Invalid("limit %d with offset %d is out of range: use a limit from 1 to %d, and an offset from 0", limit, p.Offset, MaxPage)
	}
	return limit, p.Offset, nil
}

// Select returns the given fields of object, or all if none is given.
func Select(object map[string]any, fields []string) (map[string]any, error) {
	if len(fields) == 0 {
		return object, nil
	}
	selected := map[string]any{}
	for _, field := range fields {
		value, ok := object[field]
		if !ok {
			return nil, Invalid("the field %.100q cannot be selected: leave it out", field)
		}
		selected[field] = value
	}
	return selected, nil
}
