package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

var headings = []string{"Deepstep", "compared with", "ratio", "target", "result"}

func textTable(verdicts []verdict) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "row\t%s\n", strings.Join(headings, "\t"))
	for _, v := range verdicts {
		fmt.Fprintf(w, "%s\t%s\n", v.name, strings.Join(v.cells(), "\t"))
	}
	w.Flush()
	for _, v := range verdicts {
		if v.err != nil {
			fmt.Fprintf(&b, "\n%s: %v\n", v.name, v.err)
		}
	}
	return b.String()
}

func markdownTable(verdicts []verdict) string {
	var b strings.Builder
	fmt.Fprintf(&b, "| workload | %s |\n|---|--:|---|--:|---|---|\n", strings.Join(headings, " | "))
	for _, v := range verdicts {
		fmt.Fprintf(&b, "| %s | %s |\n", v.title, strings.Join(v.cells(), " | "))
	}
	return b.String()
}

func (v verdict) cells() []string {
	if v.err != nil {
		return []string{"", "", "", "", "FAILED"}
	}
	value, result := quantity(v.ours.metric, v.value), "met"
	if !v.ok() {
		result = "MISSED"
	}
	if len(v.bases) == 0 {
		return []string{value, "", "", "≤ " + quantity(v.ours.metric, v.target.bound), result}
	}
	base := cmp.Or(v.base.label, v.base.worker.name) + ": " + quantity(v.base.metric, v.baseValue)
	ratio := digits(v.score) + "×"
	switch {
	case v.target == none:
		return []string{value, base, ratio, "", ""}
	case v.target.faster:
		return []string{value, base, ratio, fmt.Sprintf("≥ %g× as fast", v.target.bound), result}
	}
	return []string{value, base, ratio, fmt.Sprintf("≤ %g× as much", v.target.bound), result}
}

func quantity(metric work.Metric, value float64) string {
	switch metric {
	case work.Wall, work.CPU:
		return scaled(value*1e9, 1000, "ns", "µs", "ms", "s")
	case work.Allocs, work.Goroutines:
		return digits(value)
	}
	return scaled(value, 1024, "B", "KiB", "MiB", "GiB")
}

func scaled(value, step float64, units ...string) string {
	for len(units) > 1 && value >= step-0.5 {
		value, units = value/step, units[1:]
	}
	return digits(value) + " " + units[0]
}

// digits gives three significant digits, or all those before the point.
func digits(value float64) string {
	if value >= 100 {
		return thousands(int(value + 0.5))
	}
	return fmt.Sprintf("%.3g", value)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
