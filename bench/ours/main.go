// Ours is the worker that runs Deepstep, through its public API and with its
// default settings. Each workload is also a benchmark, for profiling:
//
//	go test ./ours -run '^$' -bench '/^agent$/^1000$' -cpuprofile cpu.prof
//	go tool pprof -tagfocus timed cpu.prof
package main

import "github.com/deepstep-go/deepstep/bench/internal/work"

var (
	plain    = setting{}
	streamed = setting{stream: true}
	saved    = setting{sqlite: true}
)

var workloads = map[string]work.Workload{
	"loop":         {Run: plain.loop, Want: work.Counted},
	"loop-stream":  {Run: streamed.loop, Want: work.Counted},
	"loop-sqlite":  {Run: saved.loop, Want: work.Counted},
	"chain":        {Run: plain.chain, Want: work.Counted},
	"chain-stream": {Run: streamed.chain, Want: work.Counted},
	"compile":      {Run: compile, Want: work.Counted},

	"fanout":        {Run: plain.fanOut, Want: work.Squares},
	"fanout-stream": {Run: streamed.fanOut, Want: work.Squares},

	"agent":        {Run: plain.agent, Want: work.LookedUp},
	"agent-stream": {Run: streamed.agent, Want: work.LookedUp},
	"agent-sqlite": {Run: saved.agent, Want: work.LookedUp},
	"load":         {Run: load, Want: work.LookedUp},

	"deep":           {Run: plain.deep, Want: work.Delegated},
	"deep-stream":    {Run: streamed.deep, Want: work.Delegated},
	"deep-sqlite":    {Run: saved.deep, Want: work.Delegated},
	"harness":        {Run: plain.harness, Want: work.LookedUp},
	"harness-stream": {Run: streamed.harness, Want: work.LookedUp},
	"files":          {Run: plain.files, Want: edited},
	"files-stream":   {Run: streamed.files, Want: edited},

	"threads": {Run: threads, Want: work.Counted},
	"fill":    {Run: fill, Want: work.Counted},
	"stored":  {Run: stored, Want: work.Counted},
	"paused":  {Run: paused, Want: work.Counted},
}

func main() { work.Main(workloads) }
