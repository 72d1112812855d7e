// Package version tells which code a program was built from.
package version

import (
	"cmp"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"
)

const (
	module  = "github.com/deepstep-go/deepstep"
	unknown = "(devel)"
)

// Deepstep returns the library's version, or "(devel)" if the build recorded none. It is a
// variable so that a test can play an upgrade.
var Deepstep = sync.OnceValue(func() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	for _, m := range append(build.Deps, &build.Main) {
		if m.Path == module {
			// With a replacement, the required version says nothing of the code.
			return cmp.Or(cmp.Or(m.Replace, m).Version, unknown)
		}
	}
	return unknown
})

// Covers reports whether the type of value is Deepstep's own, so that the version
// stands for its code. A type that embeds one of those is not.
func Covers(value any) bool {
	t := reflect.TypeOf(value)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	path := t.PkgPath()
	return (strings.HasPrefix(path, module+"/prebuilt/") || strings.HasPrefix(path, module+"/internal/")) && !strings.HasSuffix(path, "_test")
}
