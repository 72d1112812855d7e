//go:build unix

package shell_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

// It needs Linux and bubblewrap.
func ExampleConfined() {
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(project)
	ctx := context.Background()

	workspace, err := shell.Confined(project, shell.Config{Hide: []string{".env"}})
	if err != nil {
		log.Panic(err)
	}
	defer workspace.Close()
	result, err := workspace.Execute(ctx, "echo hello > a.txt; cat a.txt .env", 0)
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(result.Output) // hello, and then cat's "Permission denied"
}

// Commands start in the directory of the agent's files. Nothing confines them to it.
func ExampleLocal() {
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(project)
	ctx := context.Background()

	workspace, err := shell.Local(project, shell.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer workspace.Close()
	if err := workspace.Write(ctx, "/fruit.txt", []byte("pear\napple\n")); err != nil {
		log.Panic(err)
	}
	result, err := workspace.Execute(ctx, "sort fruit.txt", 0)
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(result.Output)
	// Output:
	// apple
	// pear
}
