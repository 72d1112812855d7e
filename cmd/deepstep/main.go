// Deepstep runs a deep agent on a local model, resumes its threads, and looks after
// any Deepstep database. See docs/command.md, or run deepstep --help.
package main

import (
	"os"

	"github.com/deepstep-go/deepstep/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
