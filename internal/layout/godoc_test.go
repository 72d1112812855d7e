package layout

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// conformanceSuites need no example: they are called with a *testing.T, which an example lacks.
var conformanceSuites = []string{"adaptertest", "backendtest", "checkpointtest", "storetest"}

// reference is a public package as its documentation shows it.
type reference struct {
	*doc.Package
	// written holds every example in the files, also one that the documentation leaves out.
	written []*doc.Example
}

// references parses the public packages, with the files of every platform.
func references(t *testing.T) []reference {
	t.Helper()
	fset, files := token.NewFileSet(), map[string][]*ast.File{}
	for _, layer := range layers {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, layer), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "internal" || entry.Name() == "testdata":
				return fs.SkipDir
			case filepath.Ext(path) != ".go":
				return nil
			}
			file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
			files[filepath.Dir(path)] = append(files[filepath.Dir(path)], file)
			return err
		}))
	}
	var all []reference
	for dir, parsed := range files {
		path, err := filepath.Rel(root, dir)
		require.NoError(t, err)
		written := doc.Examples(parsed...)
		pkg, err := doc.NewFromFiles(fset, parsed, filepath.ToSlash(path))
		require.NoError(t, err)
		all = append(all, reference{pkg, written})
	}
	require.GreaterOrEqual(t, len(all), len(layers))
	return all
}

// functions returns the package's functions, constructors and methods.
func (r reference) functions() []*doc.Func {
	all := slices.Clone(r.Funcs)
	for _, typ := range r.Types {
		all = slices.Concat(all, typ.Funcs, typ.Methods)
	}
	return all
}

// values returns the package's declarations of constants and variables.
func (r reference) values() []*doc.Value {
	all := slices.Concat(r.Consts, r.Vars)
	for _, typ := range r.Types {
		all = slices.Concat(all, typ.Consts, typ.Vars)
	}
	return all
}

// undocumented returns the exported names that have no comment. A group's comment covers
// its members. The methods Error and Unwrap need none, as their type says what went wrong.
func (r reference) undocumented() (names []string) {
	for _, typ := range r.Types {
		if typ.Doc == "" {
			names = append(names, typ.Name)
		}
	}
	for _, fn := range r.functions() {
		if ofAnError := fn.Recv != "" && (fn.Name == "Error" || fn.Name == "Unwrap"); fn.Doc == "" && !ofAnError {
			names = append(names, strings.TrimLeft(fn.Recv+"."+fn.Name, "*."))
		}
	}
	for _, group := range r.values() {
		for _, spec := range group.Decl.Specs {
			if value := spec.(*ast.ValueSpec); group.Doc == "" && value.Doc == nil && value.Comment == nil {
				names = append(names, value.Names[0].Name)
			}
		}
	}
	return names
}

// shown returns the examples that the documentation attaches to the package or to a name.
func (r reference) shown() []*doc.Example {
	all := slices.Clone(r.Examples)
	for _, typ := range r.Types {
		all = append(all, typ.Examples...)
	}
	for _, fn := range r.functions() {
		all = append(all, fn.Examples...)
	}
	return all
}

func TestEveryPublicPackageAndNameHasAComment(t *testing.T) {
	for _, pkg := range references(t) {
		assert.True(t, strings.HasPrefix(pkg.Doc, "Package "+pkg.Name+" "), "%s needs a comment that starts with its name", pkg.ImportPath)
		assert.Empty(t, pkg.undocumented(), "%s has exported names with no comment", pkg.ImportPath)
	}
}

func TestEveryPublicPackageHasAnExample(t *testing.T) {
	for _, pkg := range references(t) {
		if !slices.Contains(conformanceSuites, pkg.Name) {
			assert.NotEmpty(t, pkg.shown(), "%s needs an example", pkg.ImportPath)
		}
	}
}

func TestEveryExampleIsShownAsAWholeProgram(t *testing.T) {
	for _, pkg := range references(t) {
		for _, example := range pkg.written {
			shown := slices.ContainsFunc(pkg.shown(), func(other *doc.Example) bool { return other.Name == example.Name })
			assert.True(t, shown, "%s: Example%s is named for nothing that the package exports", pkg.ImportPath, example.Name)
			assert.True(t, example.Play != nil, "%s: Example%s must be in a _test package, and use only what its own file declares", pkg.ImportPath, example.Name)
		}
	}
}
