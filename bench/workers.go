package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// cacheDir holds what is built, installed and written on the way. Git ignores it.
const cacheDir = "../.cache/bench"

// worker is a program that runs workloads; see work.Main.
type worker struct {
	id, name    string
	color       string
	interpreted bool
	// install readies the program and returns its command line.
	install func(context.Context) ([]string, error)
}

// The colours show on white and on black, and differ without red-green vision.
var (
	deepstep   = &worker{id: "deepstep", name: "Deepstep", color: "#2f81f7", install: buildGo("./ours")}
	eino       = &worker{id: "eino", name: "Eino", color: "#1a9e77", install: buildGo("./peers/eino")}
	bare       = &worker{id: "bare", name: "bare commit", color: "#8b949e", install: buildGo("./peers/bare")}
	python     = &worker{id: "python", name: "Python", color: "#d9730d", interpreted: true, install: installPython}
	javascript = &worker{id: "js", name: "JavaScript", color: "#c061cb", interpreted: true, install: installJavaScript}
)

func installAll(ctx context.Context, runs []run) (map[*worker][]string, error) {
	if _, err := os.Stat("peers"); err != nil {
		return nil, fmt.Errorf("run this from the directory bench: %w", err)
	}
	commands := map[*worker][]string{}
	for _, r := range runs {
		if commands[r.worker] != nil {
			continue
		}
		command, err := r.worker.install(ctx)
		if err != nil {
			return nil, fmt.Errorf("installing %s: %w", r.worker.name, err)
		}
		commands[r.worker] = command
	}
	return commands, nil
}

// buildGo gives each Go worker a program of its own, so that none starts up with,
// or is charged memory for, another's packages.
func buildGo(pkg string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		program := filepath.Join(cacheDir, "bin", filepath.Base(pkg))
		_, err := execute(ctx, ".", "go", "build", "-buildvcs=false", "-o", program, pkg)
		return []string{program}, err
	}
}

func installPython(ctx context.Context) ([]string, error) {
	const lock = "peers/python/requirements.txt"
	env := filepath.Join(cacheDir, "python")
	interpreter := filepath.Join(env, "bin", "python")
	return []string{interpreter, "peers/python/worker.py"}, unlessInstalled(lock, env, func() error {
		if _, err := execute(ctx, ".", "python3", "-m", "venv", "--clear", env); err != nil {
			return err
		}
		_, err := execute(ctx, ".", interpreter, "-m", "pip", "install", "--no-deps", "-r", lock)
		return err
	})
}

func installJavaScript(ctx context.Context) ([]string, error) {
	const dir = "peers/js"
	return []string{"node", dir + "/worker.js"}, unlessInstalled(dir+"/package-lock.json", dir+"/node_modules", func() error {
		_, err := execute(ctx, dir, "npm", "ci", "--no-audit", "--no-fund")
		return err
	})
}

// unlessInstalled calls install, unless it last filled dir from the same lock file.
func unlessInstalled(lock, dir string, install func() error) error {
	want, err := os.ReadFile(lock)
	if err != nil {
		return err
	}
	stamp := filepath.Join(dir, ".installed")
	if got, err := os.ReadFile(stamp); err == nil && bytes.Equal(got, want) {
		return nil
	}
	log.Printf("installing %s, which may take minutes", lock)
	if err := install(); err != nil {
		return err
	}
	return os.WriteFile(stamp, want, 0o644)
}

// execute returns what a command printed. It withholds the variables that would
// turn a peer's tracing on.
func execute(ctx context.Context, dir string, command ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "LANGSMITH_") || strings.HasPrefix(variable, "LANGCHAIN_")
	})
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}
