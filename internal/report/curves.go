package report

import (
	"cmp"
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

// charts returns those of validation, then of other evaluation, then the losses of training, and then what else it logs.
func (r *Reading) charts(t *runs.Table) []chart {
	all, places := []chart{}, map[string]int{}
	for _, row := range t.Rows {
		seeds := plottedSeeds(row)
		values := map[int][][]logged{} // by chart and seed
		for _, run := range seeds {
			for _, own := range r.historiesOf(run) {
				name := own.first.Series() + "/" + own.metric
				i, ok := places[name]
				if !ok {
					i, places[name] = len(all), len(all)
					all = append(all, newChart(r.snapshots[run].Experiment, own.first, own.metric))
				}
				values[i] = append(values[i], own.values)
			}
		}
		for i, own := range values {
			own = append(own, make([][]logged, max(0, len(seeds)-len(own)))...) // for seeds that have none yet
			all[i].Curves = append(all[i].Curves, newCurve(row.Runs[0].Folder, own...))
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

// A history is all that one run has logged of one metric, in the order of the steps.
type history struct {
	first  runtime.Record
	metric string
	values []logged
}

type logged struct {
	step  int
	value float64
}

// historiesOf leaves out the final splits, which have one point.
func (r *Reading) historiesOf(run *runs.Run) (all []history) {
	type key struct{ series, metric string }
	s := r.snapshots[run]
	periodic, places := s.Experiment.PeriodicSplits(), map[key]int{}
	for _, record := range s.Records {
		if record.Mode != runtime.ModeTrain && !slices.Contains(periodic, record.Source()) {
			continue
		}
		series := record.Series()
		for _, m := range record.Numbers() {
			if !plotted(m.Name) {
				continue
			}
			i, ok := places[key{series, m.Name}]
			if !ok {
				i, places[key{series, m.Name}] = len(all), len(all)
				all = append(all, history{first: record, metric: m.Name})
			}
			all[i].add(logged{record.Step, m.Value})
		}
	}
	return all
}

// add keeps the later of two values for one step.
func (h *history) add(v logged) {
	if n := len(h.values); n == 0 || h.values[n-1].step < v.step {
		h.values = append(h.values, v)
	} else if i, found := slices.BinarySearchFunc(h.values, v, func(a, b logged) int { return a.step - b.step }); found {
		h.values[i] = v
	} else {
		h.values = slices.Insert(h.values, i, v)
	}
}

func newChart(e *runtime.Experiment, r runtime.Record, metric string) chart {
	c := chart{Name: r.Series() + "/" + metric, Series: r.Series(), Metric: metric, Goal: goalOf(e, r.Source(), metric)}
	switch {
	case r.Mode == runtime.ModeEval && runs.IsValidation(r.Split):
		c.rank = -1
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
func newCurve(row string, seeds ...[]logged) curve {
	c := curve{Row: row, Seeds: len(seeds), Points: make([]point, 0, len(seeds[0]))}
	rest, values := slices.Clone(seeds), []float64{}
	for _, at := range seeds[0] {
		values = values[:0]
		for i := range rest {
			for len(rest[i]) > 0 && rest[i][0].step < at.step {
				rest[i] = rest[i][1:]
			}
			if len(rest[i]) > 0 && rest[i][0].step == at.step {
				values = append(values, rest[i][0].value)
			}
		}
		if len(values) < len(seeds) {
			continue
		}
		s := runs.StatOf(values)
		if len(seeds) == 1 {
			s.Std = 0
		}
		if finite(s.Mean) && finite(s.Std) {
			c.Points = append(c.Points, point{at.step, s.Mean, s.Std, s.Mean})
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
