// Audit has a deep agent audit a small project. The agent delegates to a sub-agent and
// pauses before it writes its report. That process exits, and a second one approves the
// write and resumes the thread from SQLite.
//
//	go run ./examples/audit                         # a scripted model: needs no server
//	go run ./examples/audit -model ollama:qwen3:8b  # a real one
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

//go:embed testdata/project
var bundled embed.FS

var (
	modelName  = flag.String("model", "", "a real model, as ollama:NAME (default: a scripted one)")
	projectDir = flag.String("project", "", "audit a copy of this small folder (default: the bundled project)")
	stage      = flag.String("stage", "", "run only this process, start or resume (default: both)")
	dbPath     = flag.String("db", "", "with -stage, the SQLite file")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *stage == "" {
		err = runBoth(ctx)
	} else {
		err = runStage(ctx, *stage)
	}
	stop()
	if err != nil {
		if _, told := errors.AsType[*exec.ExitError](err); !told {
			fmt.Fprintln(os.Stderr, "audit:", err)
		}
		os.Exit(1)
	}
}

// runBoth runs this program twice, on a database that it then removes.
func runBoth(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "deepstep-audit-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if *modelName == "" {
		fmt.Println("This demo uses a scripted model, which does no inference. The tools, their results,")
		fmt.Println("the pause and the database are real. For a real model: make demo MODEL=ollama:qwen3:8b")
	} else {
		fmt.Printf("This demo uses the model %s.\n", *modelName)
	}
	for _, stage := range []string{"start", "resume"} {
		cmd := exec.CommandContext(ctx, self, "-stage", stage, "-db", filepath.Join(dir, "audit.db"), "-model", *modelName, "-project", *projectDir)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

// loadProject returns the files to audit, by their paths in the agent's file system.
func loadProject() (map[string]string, error) {
	project, err := fs.Sub(bundled, "testdata/project")
	if err != nil {
		return nil, err
	}
	if *projectDir != "" {
		project = os.DirFS(*projectDir)
	}
	files := map[string]string{}
	return files, fs.WalkDir(project, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(project, path)
		files["/"+path] = string(data)
		return err
	})
}
