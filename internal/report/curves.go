package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

// maxPoints is the most that a page has of one curve, so that it stops growing with a run's steps.
const maxPoints = 600

// A chart is one metric of one series, over the steps of every row that has it.
type chart struct {
	Name   string  `json:"name"` // as "series/metric"
	Series string  `json:"series"`
	Metric string  `json:"metric"`
	Goal   goal    `json:"goal,omitempty"`
	Curves []curve `json:"curves"`

	rank int
}

type curve struct {
	Row       string  `json:"row"`
	Seeds     int     `json:"seeds"`
	Points    []point `json:"points"`
	NotFinite int     `json:"notFinite,omitempty"` // points that cannot be drawn
	Thinned   bool    `json:"thinned,omitempty"`
}

// A point has the mean and the standard deviation over seeds.
type point struct {
	step       int
	value, std float64
	// level is the mean value of the stretch that a point of a thinned curve stands for.
	// Smoothing takes that, since the extremes of a stretch do not average to it.
	level float64
}

// MarshalJSON writes [step, value, std, level], without those at the end that say nothing.
func (p point) MarshalJSON() ([]byte, error) {
	numbers := []float64{p.value, p.std, p.level}
	if p.level == p.value {
		if numbers = numbers[:2]; p.std == 0 {
			numbers = numbers[:1]
		}
	}
	out := strconv.AppendInt([]byte{'['}, int64(p.step), 10)
	for _, x := range numbers {
		out = strconv.AppendFloat(append(out, ','), x, 'g', 6, 64)
	}
	return append(out, ']'), nil
}

// plotted reports whether a metric is more than bookkeeping.
func plotted(name string) bool {
	return !strings.HasPrefix(name, "num_") && name != "epoch" && name != "task_step"
}

// charts returns those of evaluation, then the losses of training, and then what else it logs.
func (r *Reading) charts(t *runs.Table) []chart {
	all, places := []chart{}, map[string]int{}
	for _, row := range t.Rows {
		seeds := plottedSeeds(row)
		values := map[int]map[int][]float64{} // by chart and step
		for _, run := range seeds {
			e := r.snapshots[run].Experiment
			for _, record := range curveRecords(r.snapshots[run]) {
				for _, m := range record.Numbers() {
					if !plotted(m.Name) {
						continue
					}
					name := record.Series() + "/" + m.Name
					i, ok := places[name]
					if !ok {
						i, places[name] = len(all), len(all)
						all = append(all, newChart(e, record, m.Name))
					}
					if values[i] == nil {
						values[i] = map[int][]float64{}
					}
					values[i][record.Step] = append(values[i][record.Step], m.Value)
				}
			}
		}
		for i, own := range values {
			all[i].Curves = append(all[i].Curves, newCurve(row.Runs[0].Folder, len(seeds), own))
		}
	}
	slices.SortStableFunc(all, func(a, b chart) int { return a.rank - b.rank })
	return all
}

// plottedSeeds returns the runs that make a row's results. Until one has finished, it returns those that still may.
func plottedSeeds(row runs.Row) []*runs.Run {
	if len(row.Counted) > 0 {
		return row.Counted
	}
	if sound := slices.DeleteFunc(slices.Clone(row.Runs), func(r *runs.Run) bool { return r.State == runtime.RunFailed }); len(sound) > 0 {
		return sound
	}
	return row.Runs
}

// curveRecords leaves out the final splits, which have one point, and all but the last copy of a record.
func curveRecords(s *runtime.Snapshot) []runtime.Record {
	type key struct {
		step   int
		series string
	}
	periodic, seen := s.Experiment.PeriodicSplits(), map[key]bool{}
	var kept []runtime.Record
	for _, r := range slices.Backward(s.Records) {
		if k := (key{r.Step, r.Series()}); !seen[k] && (r.Mode == runtime.ModeTrain || slices.Contains(periodic, r.Source())) {
			seen[k], kept = true, append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
}

func newChart(e *runtime.Experiment, r runtime.Record, metric string) chart {
	c := chart{Name: r.Series() + "/" + metric, Series: r.Series(), Metric: metric, Goal: goalOf(e, r.Source(), metric)}
	switch {
	case r.Mode == runtime.ModeEval:
	case metric == "loss":
		c.rank = 1
	default:
		if c.rank = 2; metric == "grad_norm" || metric == "step_ms" {
			c.Goal = less
		}
	}
	return c
}

// newCurve keeps the steps that all the seeds have. A mean of fewer would jump where one of them ends.
func newCurve(row string, seeds int, values map[int][]float64) curve {
	c := curve{Row: row, Seeds: seeds, Points: []point{}}
	for _, step := range slices.Sorted(maps.Keys(values)) {
		if len(values[step]) != seeds {
			continue
		}
		s := runs.StatOf(values[step])
		if seeds == 1 {
			s.Std = 0
		}
		if finite(s.Mean) && finite(s.Std) {
			c.Points = append(c.Points, point{step, s.Mean, s.Std, s.Mean})
		} else {
			c.NotFinite++
		}
	}
	if c.Thinned = len(c.Points) > maxPoints; c.Thinned {
		c.Points = thin(c.Points)
	}
	return c
}

// thin keeps the ends of a long curve, and the extremes of each stretch between them, so that no spike is lost.
func thin(points []point) []point {
	const stretches = maxPoints/2 - 1
	byValue := func(a, b point) int { return cmp.Compare(a.value, b.value) }
	inner, kept := points[1:len(points)-1], []point{points[0]}
	for i := range stretches {
		stretch, level := inner[i*len(inner)/stretches:(i+1)*len(inner)/stretches], 0.0
		for _, p := range stretch {
			level += p.value / float64(len(stretch))
		}
		first, second := slices.MinFunc(stretch, byValue), slices.MaxFunc(stretch, byValue)
		if first.step > second.step {
			first, second = second, first
		}
		first.level, second.level = level, level
		kept = append(kept, first, second)
	}
	return slices.Compact(append(kept, points[len(points)-1]))
}
