package main

import (
	"testing"

	"github.com/deepstep-go/deepstep/bench/internal/work/worktest"
)

func TestWorkloads(t *testing.T) {
	for name, workload := range workloads {
		t.Run(name, func(t *testing.T) { worktest.Check(t, workload, t.TempDir()) })
	}
}
