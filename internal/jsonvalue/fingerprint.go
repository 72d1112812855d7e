package jsonvalue

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Fingerprints returns a hash of each key with its value. An object Contains another if
// it has all of that one's fingerprints, which a database can index.
func Fingerprints(object map[string]any) [][16]byte {
	prints := make([][16]byte, 0, len(object))
	for key, value := range object {
		hash := sha256.New()
		spell(hash, []any{key, value})
		prints = append(prints, [16]byte(hash.Sum(nil)))
	}
	return prints
}

// spell writes the same text for two values only if they are Equal.
func spell(w io.Writer, v any) {
	switch v := v.(type) {
	case string:
		fmt.Fprintf(w, "%+q,", v) // what %q escapes changes with Go's Unicode tables
	case nil, bool:
		fmt.Fprintf(w, "%#v,", v)
	case []any:
		fmt.Fprintf(w, "[%d,", len(v))
		for _, item := range v {
			spell(w, item)
		}
	case map[string]any:
		fmt.Fprintf(w, "{%d,", len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			spell(w, key)
			spell(w, v[key])
		}
	default:
		fmt.Fprintf(w, "%v,", exact(v))
	}
}
