// Package pathtree compares clean, slash-separated paths.
package pathtree

import "strings"

// Inside returns the prefix that every path below dir starts with.
func Inside(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool { return name == dir || strings.HasPrefix(name, Inside(dir)) }
