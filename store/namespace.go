package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// terminator ends each label in a path. It sorts before all that a label may
// hold, so paths sort as their labels do, and a prefix of whole labels is a
// prefix of the path.
const terminator = "\x1f"

func pathOf(namespace []string) string {
	if len(namespace) == 0 {
		return ""
	}
	return strings.Join(namespace, terminator) + terminator
}

func labelsOf(path string) []string {
	return strings.Split(strings.TrimSuffix(path, terminator), terminator)
}

func describe(namespace []string, key string) string {
	return fmt.Sprintf("item %q in %q", key, strings.Join(namespace, "."))
}

func validateAddress(namespace []string, key string) error {
	switch {
	case len(namespace) == 0:
		return invalid{errors.New("the namespace is empty: give it at least one label")}
	case namespace[0] == "langgraph":
		return invalid{errors.New(`the first label "langgraph" is reserved: use another`)}
	case key == "" || len(key) > MaxNameSize:
		return invalid{fmt.Errorf("key %.20q has %d bytes: use 1 to %d", key, len(key), MaxNameSize)}
	case !utf8.ValidString(key) || strings.ContainsRune(key, 0):
		return invalid{fmt.Errorf("key %q is not text: use UTF-8 without NUL", key)}
	}
	return validateLabels(namespace)
}

func validateLabels(labels []string) error {
	if size := len(pathOf(labels)) - len(terminator); size > MaxNameSize {
		return invalid{fmt.Errorf("the namespace has %d bytes: use at most %d", size, MaxNameSize)}
	}
	for _, label := range labels {
		switch {
		case label == "":
			return invalid{fmt.Errorf("namespace %q has an empty label: remove or name it", labels)}
		case strings.Contains(label, "."):
			return invalid{fmt.Errorf("label %q holds a dot, which separates labels: split it or replace the dot", label)}
		case !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl):
			return invalid{fmt.Errorf("label %q is not plain text: use UTF-8 without control characters", label)}
		}
	}
	return nil
}

// NamespaceQuery selects namespaces. The zero NamespaceQuery selects all.
type NamespaceQuery struct {
	// Prefix and Suffix keep the namespaces that start and end with these
	// labels. The label "*" matches any one.
	Prefix, Suffix []string
	// MaxDepth, unless zero, cuts the matches to that many labels, and lists
	// those that are then equal once.
	MaxDepth int
	// Limit, unless zero, is the most namespaces returned, after Offset are skipped.
	Limit, Offset int
}

// Namespaces lists the namespaces that hold items, sorted label by label. It
// renews no expiry.
func (s *Store) Namespaces(ctx context.Context, query NamespaceQuery) ([][]string, error) {
	if err := cmp.Or(ctx.Err(), validateLabels(query.Prefix), validateLabels(query.Suffix)); err != nil {
		return nil, err
	}
	if min(query.MaxDepth, query.Limit, query.Offset) < 0 {
		return nil, invalid{fmt.Errorf("invalid query: depth %d, limit %d and offset %d must not be negative", query.MaxDepth, query.Limit, query.Offset)}
	}
	literal := query.Prefix
	if i := slices.Index(literal, "*"); i >= 0 {
		literal = literal[:i]
	}
	paths, err := s.backend.Paths(ctx, pathOf(literal), s.now())
	if err != nil {
		return nil, err
	}

	var found [][]string
	for _, path := range paths {
		if labels := labelsOf(path); query.matches(labels) {
			found = append(found, first(labels, query.MaxDepth))
		}
	}
	found = slices.CompactFunc(found, slices.Equal)
	return first(found[min(query.Offset, len(found)):], query.Limit), nil
}

func (q NamespaceQuery) matches(labels []string) bool {
	fits := func(pattern, label string) bool { return pattern == "*" || pattern == label }
	return len(labels) >= max(len(q.Prefix), len(q.Suffix)) &&
		slices.EqualFunc(q.Prefix, labels[:len(q.Prefix)], fits) &&
		slices.EqualFunc(q.Suffix, labels[len(labels)-len(q.Suffix):], fits)
}

// first returns up to n elements, or all of them if n is zero.
func first[T any](list []T, n int) []T {
	if n == 0 || n > len(list) {
		return list
	}
	return list[:n]
}
