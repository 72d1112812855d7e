package telemetry_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/telemetry"
)

type none struct{}

func oneNode(t *testing.T, cfg graph.Config, body func(context.Context) error, opts ...graph.NodeOption) *graph.App[none] {
	g := graph.New[none]()
	g.AddNode("work", func(ctx context.Context, _ none) (graph.Command, error) { return graph.Command{}, body(ctx) }, opts...)
	g.AddEdge(graph.Start, "work")
	app, err := g.Compile(cfg)
	require.NoError(t, err)
	return app
}

func TestParallelNodesAndSubgraphsHangUnderTheCallersSpan(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	inner := oneNode(t, graph.Config{Name: "inner"}, func(ctx context.Context) error {
		ctx, own := spans.tracer.Start(ctx, "the user's own")
		defer own.End()
		_, err := model.Chat(ctx, modeltest.Script(model.Assistant("Yes.")), model.Request{})
		return err
	}, graph.Timeout(time.Minute))
	g := graph.New[none]()
	worker := graph.AddWorker(g, "branch", func(ctx context.Context, _ int) (graph.Command, error) {
		_, err := inner.Invoke(ctx, graph.Command{})
		return graph.Command{}, err
	})
	g.AddRouter(graph.Start, func(context.Context, none) (graph.Command, error) { return worker.Send(1, 2, 3), nil }, "branch")
	outer, err := g.Compile(graph.Config{Name: "outer", Checkpointer: checkpoint.NewMemory()})
	require.NoError(t, err)

	ctx, request := spans.tracer.Start(ctx, "request")
	for _, err := range outer.Stream(ctx, graph.Command{}, graph.Thread("t-1")) {
		require.NoError(t, err)
	}
	request.End()

	assert.Equal(t, `
request
  invoke_workflow outer`+strings.Repeat(`
    node branch
      invoke_workflow inner
        node work
          the user's own
            chat script`, 3), spans.tree())
	assert.Subset(t, spans.last("invoke_workflow inner"), object{"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "inner"})
	assert.Subset(t, spans.last("chat script"), object{"gen_ai.conversation.id": "t-1", "session.id": "t-1"})
	assert.Contains(t, spans.last("node work")["deepstep.namespace"], "branch:")
}

func TestPauseIsNoError(t *testing.T) {
	ctx, spans := record(t, telemetry.Config{})
	inner := oneNode(t, graph.Config{Name: "inner"}, func(ctx context.Context) error {
		_, _ = graph.Interrupt[bool](ctx, "Go on?")
		return nil
	})
	outer := oneNode(t, graph.Config{Name: "outer", Checkpointer: checkpoint.NewMemory()}, func(ctx context.Context) error {
		_, err := inner.Invoke(ctx, graph.Command{})
		return err
	})
	_, err := outer.Invoke(ctx, graph.Command{}, graph.Thread("t"))
	require.NoError(t, err)
	_, err = outer.Resume(ctx, "t", graph.Answer(true))
	require.NoError(t, err)

	assert.Equal(t, `
invoke_workflow outer | paused
  node work | paused
    invoke_workflow inner | paused
      node work | paused
invoke_workflow outer
  node work
    invoke_workflow inner
      node work`, spans.tree())
	assert.Equal(t, true, spans.last("invoke_workflow outer")["deepstep.resumed"])
	for _, s := range spans.Ended() {
		assert.Equal(t, codes.Unset, s.Status().Code)
	}
}

func TestOutcomesAndPoliciesOfNodes(t *testing.T) {
	fail := func(context.Context) error { return errors.New("no") }
	wait := func(ctx context.Context) error { <-ctx.Done(); return context.Cause(ctx) }
	retry := graph.Retry(graph.RetryPolicy{InitialWait: time.Microsecond, Jitter: -1})
	handle := graph.OnError(func(context.Context, none, *graph.NodeError) (graph.Command, error) { return graph.Command{}, nil })
	for want, app := range map[string]*graph.App[none]{
		" | failed | _OTHER":                  oneNode(t, graph.Config{}, fail),
		" | failed | panic":                   oneNode(t, graph.Config{}, func(context.Context) error { panic("no") }),
		" | failed | timeout":                 oneNode(t, graph.Config{}, wait, graph.Timeout(time.Millisecond)),
		" | cancelled":                        oneNode(t, graph.Config{}, func(context.Context) error { return context.Canceled }),
		" | [retry:retried on_error:handled]": oneNode(t, graph.Config{}, fail, retry, handle),
		" | [cache:hit]":                      oneNode(t, graph.Config{}, func(context.Context) error { return nil }, graph.Cached(0)),
	} {
		_, _ = app.Invoke(t.Context(), graph.Command{})
		ctx, spans := record(t, telemetry.Config{})
		_, _ = app.Invoke(ctx, graph.Command{})
		_, node, _ := strings.Cut(spans.tree(), "node work")
		assert.Equal(t, want, node)
		for _, s := range spans.Ended() {
			assert.Equal(t, strings.Contains(want, "failed"), s.Status().Code == codes.Error, want)
		}
	}
}
