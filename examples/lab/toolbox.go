package main

import (
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// service is invented. Its files live in the thread, so nothing on your disk is touched.
var service = map[string]string{
	"/service/README.md":     "# Ticket kiosk\n\nSells ferry tickets. The settings are in the .conf files.\n",
	"/service/app.conf":      "name = kiosk\nworkers = 4\ndebug = true\n# TODO: limit failed logins\n",
	"/service/database.conf": "host = localhost\ntls = off\n# TODO: turn tls on before launch\n",
	"/service/backup.sh":     "#!/bin/sh\n# TODO: test a restore\ntar czf backup.tgz data\n",
	"/service/old.log":       "started\nstopped\n",
}

const (
	auditPath = "/audit.md"

	auditJob = `Audit the files in /service, one step at a time:
1. List the folder with ls.
2. Find the .conf files with glob.
3. Find the lines that say TODO with grep, in content mode.
4. Read /service/app.conf, and then turn debug off with edit_file.
5. Save each TODO with its file, and what you changed, as ` + auditPath + `.`
)

// toolbox gives the agent no tool of ours: the file tools come with every deep agent.
func toolbox(ctx context.Context, l *lab) error {
	m, err := l.connect(ctx)
	if err != nil {
		return err
	}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:            m,
		SystemPrompt:     "You audit files with your tools. Report only what the tools show.",
		NoGeneralPurpose: true,
		Graph:            graph.Config{Name: "auditor", Checkpointer: checkpoint.NewMemory(), RecursionLimit: stepLimit},
	})
	if err != nil {
		return err
	}

	l.say("\n== Job ==\n%s", auditJob)
	timeline := l.watch(agent)
	audit, err := timeline.runFor(ctx, auditPath, react.Say(auditJob).And(graph.Update(backend.Put(service))))
	if len(timeline.calls) > 0 {
		l.say("\n== Call order ==")
		for i, call := range timeline.calls {
			l.say("%2d. %-10s %s", i+1, call.Name, clip(string(call.Args)))
		}
	}
	if err != nil {
		return err
	}
	files, err := backend.Contents(timeline.values)
	l.say("\n== /service/app.conf ==\n%s\n== %s ==\n%s", files["/service/app.conf"], auditPath, audit)
	return err
}
