//go:build unix

package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/sandbox"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

// thisMachine stands in for the client of a sandbox service.
type thisMachine struct{ backend.Executor }

func (thisMachine) Upload(_ context.Context, path string, data []byte) error {
	return os.WriteFile(path, data, 0o600)
}

func (thisMachine) Download(_ context.Context, path string) (io.ReadCloser, error) {
	return os.Open(path)
}

func ExampleNew() {
	root, err := os.MkdirTemp("", "sandbox")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	local, err := shell.Local(root, shell.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer local.Close()
	ctx, machine := context.Background(), thisMachine{local}

	files, err := sandbox.New(machine, sandbox.Config{Root: root})
	if err != nil {
		log.Panic(err)
	}
	if err := files.Write(ctx, "/notes/it's here.md", []byte("hello")); err != nil {
		log.Panic(err)
	}
	entries, err := files.List(ctx, "/notes")
	fmt.Println(entries[0].Path, entries[0].Size, err)
	// Output: /notes/it's here.md 5 <nil>
}
