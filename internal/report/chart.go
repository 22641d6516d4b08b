package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// The plot's edges, within the view box that page.html gives a chart.
const (
	plotLeft, plotRight = 52, 362
	plotTop, plotBottom = 10, 190
)

const (
	loss      = "loss"
	maxPoints = 600 // of a curve; a longer one is thinned
	maxDots   = 40  // a curve with no more points has each one marked
)

// A chart is one metric of one series, over the steps of every run that has it.
type chart struct {
	Metric, Series string
	Log            bool
	NotFinite      int // points that cannot be drawn
	XTicks, YTicks []tick
	Curves         []curve

	rank int
}

type curve struct {
	Label, Color string
	Path         string
	Dots         []dot

	points []point
}

type point struct {
	step  int
	value float64
}

type dot struct {
	X, Y float64
	Text string
}

type tick struct {
	At   float64
	Text string
}

// plotted reports whether a metric is more than bookkeeping.
func plotted(name string) bool {
	return !slices.Contains([]string{"epoch", "task_step", "num_samples", "num_available", "num_trained_on", "num_predictions"}, name)
}

// charts returns the losses, then what else is evaluated, and then what else training logs.
func charts(runs []run) []chart {
	var all []chart
	index := map[[2]string]int{}
	for _, run := range runs {
		points := map[int][]point{}
		for _, r := range run.Records {
			for _, m := range r.Numbers() {
				if !plotted(m.Name) {
					continue
				}
				key := [2]string{m.Name, r.Series()}
				i, ok := index[key]
				if !ok {
					i, index[key] = len(all), len(all)
					all = append(all, chart{Metric: m.Name, Series: r.Series(), rank: rank(m.Name, r)})
				}
				if math.IsNaN(m.Value) { // as every number that is not finite reads back
					all[i].NotFinite++
				} else {
					points[i] = append(points[i], point{r.Step, m.Value})
				}
			}
		}
		for i, own := range points {
			all[i].Curves = append(all[i].Curves, curve{Label: run.Label, Color: run.Color, points: thin(own)})
		}
	}
	for i := range all {
		all[i].draw()
	}
	slices.SortStableFunc(all, func(a, b chart) int { return a.rank - b.rank })
	return all
}

func rank(metric string, r runtime.Record) int {
	switch {
	case metric == loss:
		return 0
	case r.Mode == runtime.ModeEval:
		return 1
	}
	return 2
}

// thin keeps the ends of a long curve, and the extremes of each stretch, so that no spike is lost.
func thin(points []point) []point {
	if len(points) <= maxPoints {
		return points
	}
	byValue := func(a, b point) int { return cmp.Compare(a.value, b.value) }
	kept := []point{points[0], points[len(points)-1]}
	for stretch := range slices.Chunk(points, len(points)/(maxPoints/2-1)+1) {
		kept = append(kept, slices.MinFunc(stretch, byValue), slices.MaxFunc(stretch, byValue))
	}
	slices.SortFunc(kept, func(a, b point) int { return a.step - b.step })
	return slices.Compact(kept)
}

// draw lays out the axes and the curves.
func (c *chart) draw() {
	if len(c.Curves) == 0 {
		return
	}
	low, high, steps := math.Inf(1), math.Inf(-1), 1
	for _, curve := range c.Curves {
		for _, p := range curve.points {
			low, high, steps = min(low, p.value), max(high, p.value), max(steps, p.step)
		}
	}
	x, y := axis{high: float64(steps), from: plotLeft, to: plotRight}, valueAxis(low, high)
	stride := max(1, int(roundStride(x.high)))
	for step := 0; step <= steps; step += stride {
		c.XTicks = append(c.XTicks, tick{x.place(float64(step)), units.Count(int64(step))})
	}
	c.Log, c.YTicks = y.log, y.ticks
	for i := range c.Curves {
		c.Curves[i].draw(x, y)
	}
}

func (c *curve) draw(x, y axis) {
	var pairs []string
	for i, p := range c.points {
		d := dot{X: x.place(float64(p.step)), Y: y.place(p.value)}
		pairs = append(pairs, fmt.Sprint(d.X, ",", d.Y))
		if len(c.points) <= maxDots || i == len(c.points)-1 {
			d.Text = fmt.Sprintf("%s: %s at step %s", c.Label, number(p.value), units.Count(int64(p.step)))
			c.Dots = append(c.Dots, d)
		}
	}
	c.Path = "M" + strings.Join(pairs, " ")
}
