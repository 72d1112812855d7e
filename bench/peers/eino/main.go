// Eino is the worker that runs Eino, which saves nothing unless it is interrupted.
package main

import "github.com/deepstep-go/deepstep/bench/internal/work"

var workloads = map[string]work.Workload{
	"loop":    {Run: loop, Want: work.Counted},
	"chain":   {Run: chain, Want: work.Counted},
	"compile": {Run: compile, Want: work.Counted},
	"fanout":  {Run: fanOut, Want: work.Squares},
	"agent":   {Run: agent, Want: work.LookedUp},
	"deep":    {Run: deepAgent, Want: work.Delegated},
}

func main() { work.Main(workloads) }
