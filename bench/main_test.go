package main

import (
	"encoding/xml"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

func TestVerdicts(t *testing.T) {
	r := race{workload: "loop", title: "A & B", size: 1, metric: work.Wall}
	measured := results{
		r.of(deepstep).run:   {samples: []work.Sample{{work.Wall: 2}, {work.Wall: 90}, {work.Wall: 1}}},
		r.of(eino).run:       {samples: []work.Sample{{work.Wall: 8}}},
		r.of(python).run:     {samples: []work.Sample{{work.Wall: 20}}},
		r.of(bare).run:       {samples: []work.Sample{{work.Wall: 1}}},
		r.of(javascript).run: {err: errors.New("wrong result")},
	}
	var verdicts []verdict
	for _, c := range []struct {
		row  row
		want []string
	}{
		{r.against(faster(4), eino), []string{"2 s", "Eino: 8 s", "4×", "≥ 4× as fast", "met"}},
		{r.against(faster(5), python, eino), []string{"2 s", "Eino: 8 s", "4×", "≥ 5× as fast", "MISSED"}},
		{r.against(atMost(1.5), bare), []string{"2 s", "bare commit: 1 s", "2×", "≤ 1.5× as much", "MISSED"}},
		{r.against(atMost(3)), []string{"2 s", "", "", "≤ 3 s", "met"}},
		{r.against(none, javascript), []string{"", "", "", "", "FAILED"}},
		{row{ours: r.of(deepstep).get(work.Allocs), target: atMost(5)}, []string{"", "", "", "", "FAILED"}},
	} {
		v := c.row.judge(measured)
		assert.Equal(t, c.want, v.cells())
		assert.Equal(t, c.want[4] == "met", v.ok())
		verdicts = append(verdicts, v)
	}
	assert.NoError(t, xml.Unmarshal([]byte(chart(verdicts)), new(struct{})))
}

func TestSummaryDropsWarmUpAndKeepsTheFirstPeak(t *testing.T) {
	summary, err := summarize([]byte(`{"wall":9,"peak":1}` + "\n" + `{"wall":2,"peak":5}` + "\n"))
	require.NoError(t, err)
	assert.Equal(t, work.Sample{work.Wall: 2, work.Peak: 1}, summary)

	_, err = summarize(nil)
	assert.Error(t, err)
}

func TestQuickRunsOnlyGo(t *testing.T) {
	rows, err := choose(slices.Concat(speedRows(), growthRows()), "", true)
	require.NoError(t, err)
	for _, r := range runsOf(rows) {
		assert.False(t, r.worker.interpreted, r)
	}
	_, err = choose(speedRows(), "no such row", false)
	assert.Error(t, err)
}
