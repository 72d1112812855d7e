package apirecord

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type verdict string

const (
	same     verdict = "no change"
	addition verdict = "an addition"
	broken   verdict = "incompatible"
)

// changes are the source of a package before and after. After a bar comes that of its internal package, in.
var changes = []struct {
	before, after string
	want          verdict
}{
	{"func F(a int, f func(x int)) (n int) { return }", "func F(b int, g func(y int)) int { return 0 }", same},
	{"func F[T any](T) {}", "func F[U interface{}](U) {}", same},
	{"type G[T any] struct{ V T }; func (G[T]) M(T) {}", "type G[U any] struct{ V U }; func (g G[X]) M(X) {}", same},
	{"func F([]byte) {}", "type raw = []uint8; func F(raw) {}", same},
	{"type T struct{ A, B int; c int }", "type T struct{ B, A int; d string }", same},
	{"type O func(*a); type a struct{ x int }", "type O func(*b); type b struct{}", same},
	{"type I interface{ A(); B() }", "type I interface{ b; A() }; type b interface{ B() }", same},
	{"type T struct{ A int }; func F(T) {}", "type T = in.X; func F(in.X) {} | type X struct{ A int }", same},
	{"type G[T any] struct{ V T }; var V G[int]", "type G[T any] = in.X[T]; var V in.X[int] | type X[T any] struct{ V T }", same},

	{"", "func F() {}", addition},
	{"type T struct{}", "type T struct{ A int }", addition},
	{"type T struct{}", "type T struct{}; func (T) M() {}", addition},
	{"type T struct{ f func() }", "type T struct{}", addition},
	{"type I interface{ A(); seal() }", "type I interface{ A(); B(); seal() }", addition},

	{"func F() {}", "", broken},
	{"func F(int) {}", "func F(int64) {}", broken},
	{"func F([]int) {}", "func F(...int) {}", broken},
	{"func F() {}", "func F(...int) {}", broken},
	{"func F() {}", "func F() error { return nil }", broken},
	{"func F(chan int) {}", "func F(<-chan int) {}", broken},
	{"func F[T any]() {}", "func F[T comparable]() {}", broken},
	{"func F[T ~int]() {}", "func F[T int]() {}", broken},
	{"func F[K, V any](K, V) {}", "func F[V, K any](K, V) {}", broken},
	{"const C = 1", "const C = 2", broken},
	{"const C = 1", "const C int = 1", broken},
	{"const C = 0.12345678", "const C = 0.12345679", broken},
	{`const C = "` + strings.Repeat("x", 200) + `a"`, `const C = "` + strings.Repeat("x", 200) + `b"`, broken},
	{"const C = 1", "var C = 1", broken},
	{"var V error", "var V any", broken},
	{"type T int", "type T string", broken},
	{"type T = int", "type T int", broken},
	{"type T struct{ A int }", "type T struct{ a int }", broken},
	{"type T struct{ A int }", "type T struct{ A *int }", broken},
	{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", broken},
	{"type T struct{ A int }", "type T struct{ A int; b []int }", broken},
	{"type G[T any] struct{ V T }", "type G[T any] struct{ V T; f func() }", broken},
	{"type E struct{}; type T struct{ E }", "type E struct{}; type T struct{ E E }", broken},
	{"type e struct{ A int }; type T struct{ *e }", "type e struct{}; type T struct{ *e }", broken},
	{"type e struct{}; func (e) M() {}; type T struct{ e }", "type e struct{}; type T struct{ e }", broken},
	{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", broken},
	{"type I interface{ A() }", "type I interface{ A(); B() }", broken},
	{"type I interface{}", "type I interface{ A() }", broken},
	{"type I interface{ A() }", "type I interface{ A(); seal() }", broken},
	{"type I interface{ A() }", "type I interface{ A(int) }", broken},
	{"type I interface{ in.X } | type X interface{ A() }", "type I interface{ in.X } | type X interface{ A(); B() }", broken},
	{"type I = in.X | type X interface{ A() }", "type I = in.X | type X interface{ A(); B() }", broken},
	{"type T = in.X | type X struct{ A int }", "type T = in.X | type X struct{}", broken},
	{"type I interface{ A(); seal() }", "type I interface{ seal() }", broken},
	{"type I interface{ seal() }; type T int; func (T) seal() {}", "type I interface{ seal() }; type T int", broken},
	{"type N interface{ int|string }", "type N interface{ int }", broken},
}

// describeEach compiles the sources as the packages of one module, and describes each alone.
func describeEach(t *testing.T, sources []string) []*surface {
	dir := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	write("go.mod", "module example.com/m\ngo 1.26\n")
	write("cmd/main.go", "package main; func Exported() {}; func main() {}")
	write("skipped/p.go", "package skipped")
	for i, source := range sources {
		folder := fmt.Sprintf("p%03d", i)
		public, internal, ok := strings.Cut(source, " | ")
		if ok {
			write(folder+"/internal/in/in.go", "package in; "+internal)
			public = fmt.Sprintf(`import "example.com/m/%s/internal/in"; %s`, folder, public)
		}
		write(folder+"/p.go", "package p; "+public)
	}
	module, packages, err := loadPublic(t.Context(), dir, "skipped")
	require.NoError(t, err)
	require.Len(t, packages, len(sources))
	surfaces := make([]*surface, len(packages))
	for i := range packages {
		surfaces[i] = describe(module, packages[i:i+1])
		for j, line := range surfaces[i].lines {
			surfaces[i].lines[j] = strings.ReplaceAll(line, fmt.Sprintf("p%03d", i), "p")
		}
	}
	return surfaces
}

func TestEachKindOfChange(t *testing.T) {
	var sources []string
	for _, c := range changes {
		sources = append(sources, c.before, c.after)
	}
	surfaces := describeEach(t, sources)
	for i, c := range changes {
		before, after := surfaces[2*i], surfaces[2*i+1]
		path := filepath.Join(t.TempDir(), "record.txt")
		require.NoError(t, reconcile(path, before.lines, force))
		got := same
		if reconcile(path, after.lines, check) != nil {
			got = addition
		}
		if reconcile(path, after.lines, add) != nil {
			got = broken
		}
		assert.Equal(t, c.want, got, "%s\n%s\n%q\n%q", c.before, c.after, before.lines, after.lines)
		assert.Empty(t, append(before.leaks, after.leaks...))
	}
}

func TestLinesReadAsGo(t *testing.T) {
	s := describeEach(t, []string{`import "os"; const Share = 0.85; func Open[T ~string](name T, modes ...os.FileMode) (*os.File, error) { return nil, nil }`})[0]
	assert.Equal(t, []string{
		"pkg p", "pkg p, func Open[$0 interface{~string}]($0, ...os.FileMode) (*os.File, error)", "pkg p, const Share untyped float = 0.85",
	}, s.lines)
}

func TestTypesThatUsersCannotName(t *testing.T) {
	sources := []string{
		"func F(in.X) {} | type X int",
		"func F() map[string][]*in.X { return nil } | type X struct{}",
		"type T struct{ A func(in.X) } | type X int",
		"type T struct{ in.X } | type X struct{}",
		"type I interface{ M() in.X } | type X int",
		"type G[T any] int; var V G[in.X] | type X int",
		"func F[T in.X]() {} | type X interface{ M() }",
		"type x = in.X; func F(x) {} | type X int",
		"type T = in.Y | type Y struct{ A X }; type X int",
		"type T = in.X[int]; var V in.X[string] | type X[T any] int",
		"type x struct{ A int }; func F() x { return x{} }",
		"func F(x) {}; type x interface{ M() }",
	}
	for i, s := range describeEach(t, sources) {
		if assert.Len(t, s.leaks, 1, sources[i]) {
			assert.Regexp(t, `<- (\S+/internal/in\.X|x)$`, s.leaks[0])
		}
	}
}
