package observe

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

type first struct {
	name string
	log  *[]string
}

type second struct{ first }

func (f first) Note(_ context.Context, event any) { *f.log = append(*f.log, f.name+" "+event.(string)) }

func (f first) BeginRun(ctx context.Context, _ Run) (context.Context, func(Outcome)) {
	f.Note(ctx, "begins")
	return ctx, func(Outcome) { f.Note(ctx, "ends") }
}

func (f first) BeginTask(ctx context.Context, _ Task) (context.Context, func(Outcome)) {
	return f.BeginRun(ctx, Run{})
}

func TestObserversOfDifferentTypesNest(t *testing.T) {
	var log []string
	ctx := With(With(With(t.Context(), first{"replaced", &log}), second{first{"outer", &log}}), first{"inner", &log})
	_, end := From(ctx).BeginRun(ctx, Run{})
	Note(ctx, "hears")
	end(Outcome{})
	assert.Equal(t, []string{"outer begins", "inner begins", "outer hears", "inner hears", "inner ends", "outer ends"}, log)
	assert.Len(t, All[second](ctx), 1)
}
