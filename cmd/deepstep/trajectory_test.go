package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrajectory(t *testing.T) {
	w := newWorld(t, report)
	w.run(3, "run", "--thread", "t", "--approve", "write_file", "again")
	w.run(0, "resume", "t", "--decision", "reject", "--message", "Not now")
	out := w.run(0, "threads", "trajectory", "t")
	for _, want := range []string{`"definition_digest":"`, `"name":"write_file"`, `"verdict":"reject"`, `"ended":"paused"`, `"ended":"finished"`, `"seconds":`} {
		assert.Contains(t, out, want)
	}
	assert.NotRegexp(t, `again|Not now`, out)
	assert.Regexp(t, `/again.txt.*Done again.*Not now`, w.run(0, "threads", "trajectory", "t", "--content"))

	chat := []string{"threads", "trajectory", "t", "--content", "--chat", "--consent", "mine", "--retention", "a year"}
	assert.Subset(t, lines(t, w.run(0, chat...))[0]["metadata"], object{"consent": "mine", "retention": "a year", "root_thread_id": "t"})
	w.refuses(2, "state --consent and --retention", chat[:7]...)
	w.refuses(2, "go with --chat", "threads", "trajectory", "t", "--consent", "mine")
	w.refuses(1, "nope", "threads", "trajectory", "nope")
}

func TestTrajectoryOfACancelledRunWithRecordedContent(t *testing.T) {
	w := newWorld(t, report)
	w.env = append(w.env, "DEEPSTEP_RECORD_CONTENT=true")
	slow := w.hang("run", "--thread", "t", "slow")
	require.NoError(t, slow.Process.Signal(syscall.SIGINT))
	slow.exits(1)
	assert.Contains(t, w.run(0, "threads", "trajectory", "t"), `"ended":"cancelled"`)
	assert.NotContains(t, w.run(0, "threads", "trajectory", "t"), `"error":`)
	assert.Contains(t, w.run(0, "threads", "trajectory", "t", "--content"), `"error":`)
}
