// Typecheck finds what would not compile for another platform, in much less time than
// compiling for it takes.
//
//	typecheck OS/ARCH PACKAGE...
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: typecheck OS/ARCH PACKAGE...")
	}
	if err := check(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir string
	Standard        bool
	GoFiles         []string
	ImportMap       map[string]string
}

func check(platform string, patterns []string) error {
	system, arch, _ := strings.Cut(platform, "/")
	list := exec.Command("go", append([]string{"list", "-deps", "-json=ImportPath,Dir,Standard,GoFiles,ImportMap"}, patterns...)...)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("cannot list the packages for %s: %w", platform, err)
	}

	var problems []error
	positions, done := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	// Each package comes after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			return err
		}
		if done[p.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for i, name := range p.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		config := types.Config{
			Importer: imports{p.ImportMap, done}, Sizes: types.SizesFor("gc", arch), IgnoreFuncBodies: p.Standard,
			Error: func(err error) { problems = append(problems, err) },
		}
		done[p.ImportPath], _ = config.Check(p.ImportPath, positions, files, nil)
	}
	return errors.Join(problems...)
}

type imports struct {
	vendored map[string]string
	done     map[string]*types.Package
}

func (i imports) Import(path string) (*types.Package, error) {
	if vendored, ok := i.vendored[path]; ok {
		path = vendored
	}
	return i.done[path], nil
}
