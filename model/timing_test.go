package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/model"
)

func TestTimingHooksNest(t *testing.T) {
	var heard []string
	hook := func(name string) func(model.Timing) {
		return func(timing model.Timing) { heard = append(heard, name+" "+timing.Load.String()) }
	}
	model.ReportTiming(t.Context(), model.Timing{Load: time.Minute})
	ctx := model.WithTiming(model.WithTiming(t.Context(), hook("outer")), hook("inner"))
	model.ReportTiming(ctx, model.Timing{Load: time.Second})
	assert.Equal(t, []string{"inner 1s", "outer 1s"}, heard)
}
