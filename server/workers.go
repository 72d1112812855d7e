package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/runner"
)

// Workers hands a server's runs to other processes. Package server/temporal makes one.
type Workers interface{ jobs.Opaque }

func (c *Config) checkWorkers() error {
	if c.Workers == nil {
		return nil
	} else if _, private := c.Checkpointer.(*checkpoint.Memory); private {
		return errors.New("- Config.Workers cannot share threads that are in memory: set Config.Checkpointer and Config.Tables")
	}
	return jobs.Of(c.Workers).Check(slices.Sorted(maps.Keys(c.Graphs)))
}

// Work makes this process one of Config.Workers, until ctx ends. It executes at most
// Limits.Running runs at once. At the end it gives them Limits.Drain to finish, and leaves
// the rest to other workers. Runs see ctx's values, such as a tracer.
//
// A process may both Work and Serve.
func (s *Server) Work(ctx context.Context) error {
	remote := runner.Remote{Runner: s.service.Runner, Jobs: s.service.Jobs}
	if remote.Jobs == nil {
		return errors.New("the server executes its own runs, so it has no work to take: set Config.Workers")
	}
	if err := s.checkTables(ctx); err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	either := func(run func(context.Context, jobs.Job) error) func(context.Context, jobs.Job) error {
		return func(ctx context.Context, job jobs.Job) error {
			if job.Cron != "" {
				return s.service.DoCron(ctx, job)
			}
			return run(ctx, job)
		}
	}
	return remote.Jobs.Work(ctx, jobs.Worker{
		Do: either(remote.Do), Abort: either(remote.Abort), Slots: s.limits.Running, Drain: s.limits.Drain, Logger: s.service.Logger,
	})
}
