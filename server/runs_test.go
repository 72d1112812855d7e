package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/deepstep-go/deepstep/internal/servertest"
	"github.com/deepstep-go/deepstep/server"
)

func TestSmoke(t *testing.T) {
	c := Start(t, server.Config{})
	thread := c.Thread()
	events := c.Stream("POST "+thread+"/runs/stream", Say("delegate publish it", "stream_subgraphs", true, "stream_mode", []string{"updates", "messages-tuple", "tools", "lifecycle"})).All()
	for _, e := range events {
		t.Logf("%.250v", e)
	}
	r := c.OK("POST "+thread+"/runs/wait", Approve())
	t.Log(r)
	require.Equal(t, "Done: Done: published it", At(r, "messages", -1, "content"))
}
