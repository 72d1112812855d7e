package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

const (
	chartWidth          = 880
	plotLeft, plotRight = 280, 770
	plotTop             = 52
	lineHeight, gap     = 17, 14
	// ink is a grey that reads on white and on black, as a page's theme is not
	// known inside an image.
	ink = "#768390"
)

// heat is one workload's times, Deepstep's first.
type heat struct {
	title string
	marks []mark
}

type mark struct {
	worker  *worker
	seconds float64
}

// heats gathers the rows that time Deepstep against a peer.
func heats(verdicts []verdict) (all []heat) {
	for _, v := range verdicts {
		if v.err != nil || len(v.bases) == 0 || v.base.worker == deepstep {
			continue
		}
		if len(all) == 0 || all[len(all)-1].title != v.title {
			all = append(all, heat{v.title, []mark{{deepstep, v.value}}})
		}
		last := &all[len(all)-1]
		last.marks = append(last.marks, mark{v.base.worker, v.baseValue})
	}
	return all
}

// axis is a logarithmic scale between two powers of ten.
type axis struct{ low, high float64 }

func axisFor(all []heat) axis {
	var powers []float64
	for _, h := range all {
		for _, m := range h.marks {
			powers = append(powers, math.Log10(m.seconds))
		}
	}
	if len(powers) == 0 {
		return axis{-3, 0}
	}
	return axis{math.Floor(slices.Min(powers)), math.Floor(slices.Max(powers)) + 1}
}

func (a axis) x(seconds float64) float64 {
	return plotLeft + (math.Log10(seconds)-a.low)/(a.high-a.low)*(plotRight-plotLeft)
}

// chart draws dots rather than bars, since on a log scale a length means nothing.
func chart(verdicts []verdict) string {
	all := heats(verdicts)
	scale := axisFor(all)

	var body strings.Builder
	y := plotTop
	for _, h := range all {
		y = h.draw(&body, scale, y)
	}

	const title = "Time with a scripted model, on a log scale. Further left is faster."
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" role="img" font-family="system-ui, sans-serif" font-size="12" fill="%[3]s">`+"\n", chartWidth, y+4, ink)
	fmt.Fprintf(&b, `<title>%s</title><text x="4" y="16" font-size="14" font-weight="600">%[1]s</text>`+"\n", title)
	for power := scale.low; power <= scale.high; power++ {
		seconds := math.Pow(10, power)
		x := scale.x(seconds)
		fmt.Fprintf(&b, `<path d="M%.1f %dV%d" stroke="%s" opacity=".2"/>`, x, plotTop, y, ink)
		fmt.Fprintf(&b, `<text x="%.1f" y="%d" text-anchor="middle">%s</text>`+"\n", x, plotTop-8, quantity(work.Wall, seconds))
	}
	return b.String() + body.String() + "</svg>\n"
}

// draw draws the heat below top, and returns where it ends.
func (h heat) draw(b *strings.Builder, scale axis, top int) (bottom int) {
	bottom = top + gap + len(h.marks)*lineHeight
	fmt.Fprintf(b, `<path d="M4 %dH%d" stroke="%s" opacity=".35"/><text x="4" y="%d" font-size="13">%s</text>`+"\n",
		top, chartWidth-4, ink, (top+bottom)/2+4, html.EscapeString(h.title))
	for i, m := range h.marks {
		x, y := scale.x(m.seconds), top+(gap+lineHeight)/2+i*lineHeight
		fmt.Fprintf(b, `<g fill="%s"><circle cx="%.1f" cy="%d" r="5"/><text x="%.1f" y="%d" font-weight="600">%s %s</text></g>`+"\n",
			m.worker.color, x, y, x+9, y+4, m.worker.name, quantity(work.Wall, m.seconds))
	}
	return bottom
}
