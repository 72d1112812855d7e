package apirecord

import (
	"context"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// loadPublic returns the packages of the module in dir that others can import, less the
// folders to skip. It reads the compiler's export data, so a warm build cache makes it quick.
func loadPublic(ctx context.Context, dir string, skip ...string) (module string, _ []*types.Package, _ error) {
	rows, err := goList(ctx, dir, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Module.Path}}{{end}}`, "./...")
	if err != nil {
		return "", nil, err
	}
	var paths []string
	for _, row := range rows {
		path := row[0]
		module = row[1]
		if !isInternal(path) && !slices.ContainsFunc(skip, func(folder string) bool { return within(path, module+"/"+folder) }) {
			paths = append(paths, path)
		}
	}

	if rows, err = goList(ctx, dir, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...); err != nil {
		return "", nil, err
	}
	exports := map[string]string{}
	for _, row := range rows {
		exports[row[0]] = row[1]
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	packages := make([]*types.Package, len(paths))
	for i, path := range paths {
		if packages[i], err = reader.Import(path); err != nil {
			return "", nil, err
		}
	}
	return module, packages, nil
}

// goList returns each line that `go list` prints, cut at its first space.
func goList(ctx context.Context, dir string, args ...string) (rows [][2]string, _ error) {
	cmd := exec.CommandContext(ctx, "go", append([]string{"list"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("the module does not build:\n%s", exit.Stderr)
	}
	for line := range strings.Lines(string(out)) {
		if first, rest, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			rows = append(rows, [2]string{first, rest})
		}
	}
	return rows, err
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
