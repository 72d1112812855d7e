package shell_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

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
