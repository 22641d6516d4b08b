package runs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime"
)

// A Table has a row for each run or, if it is Grouped, for those that differ only in their seeds.
type Table struct {
	Grouped bool
	Params  []Param
	Metrics []string // as "split/metric"
	Rows    []Row
}

// A Row is one run, or one group.
type Row struct {
	// Label says what sets the row apart, and has its folder too if the params do not.
	Label   string
	Runs    []*Run
	Counted []*Run          // those that make the results
	Values  []string        // of the table's Params; "" where the row has no such param
	Results map[string]Stat // by metric

	ambiguous bool // the params alone do not tell it from all others
}

// NewTable returns the table that a query asks for. Any error is a mistake in the query.
func NewTable(runs []*Run, q Query, warn func(message string)) (*Table, error) {
	all := tabulate(runs, false, warn)
	matching, err := all.where(q.Where)
	if err != nil {
		return nil, err
	}
	t := all
	if q.Group || len(matching) < len(runs) {
		t = tabulate(matching, q.Group, warn)
	}
	if len(t.Rows) == 1 && len(matching) < len(runs) {
		t.keepNamed(q.Where, all)
	}
	if err := t.sort(q.Sort, all); err != nil {
		return nil, err
	}
	return t, t.keepMetrics(q.Metrics, all)
}

func tabulate(runs []*Run, group bool, warn func(string)) *Table {
	t := &Table{Grouped: group}
	places := map[string]int{}
	for _, r := range runs {
		if i, ok := places[r.group]; ok && group {
			t.Rows[i].Runs = append(t.Rows[i].Runs, r)
			continue
		}
		places[r.group] = len(t.Rows)
		t.Rows = append(t.Rows, Row{Runs: []*Run{r}})
	}
	t.Params = differences(t.Rows, group)
	for i := range t.Rows {
		row := &t.Rows[i]
		for _, p := range t.Params {
			row.Values = append(row.Values, p.values[i])
		}
		if group {
			t.measure(row, finishedSeeds(row.Runs, warn))
		} else {
			t.measure(row, row.Runs)
		}
	}
	t.label()
	return t
}

// finishedSeeds returns one finished run for each seed. A second would shrink the deviation.
func finishedSeeds(group []*Run, warn func(string)) (counted []*Run) {
	bySeeds := map[string]*Run{}
	for _, r := range group {
		switch seeds := r.seeds(); {
		case r.State != runtime.RunFinished:
		case bySeeds[seeds] != nil:
			warn(Printable(fmt.Sprintf("%s has the config and the seed of %s, and is not counted", r.Folder, bySeeds[seeds].Folder)))
		default:
			bySeeds[seeds], counted = r, append(counted, r)
		}
	}
	return counted
}

// measure gives a row the results that all the counted runs have.
func (t *Table) measure(row *Row, counted []*Run) {
	samples := map[string][]float64{}
	for _, r := range counted {
		names, values := r.measures()
		for _, name := range names {
			if samples[name] = append(samples[name], values[name]); !slices.Contains(t.Metrics, name) {
				t.Metrics = append(t.Metrics, name)
			}
		}
	}
	row.Counted, row.Results = counted, map[string]Stat{}
	for name, values := range samples {
		if len(values) == len(counted) {
			row.Results[name] = StatOf(values)
		}
	}
}

// WarnOfLastResults tells warn if the table has the last results of runs that keep a best checkpoint.
// A table of groups has no step that would show it.
func (t *Table) WarnOfLastResults(warn func(message string)) {
	for _, row := range t.Rows {
		if t.Grouped && slices.ContainsFunc(row.Counted, func(r *Run) bool { return r.KeepsBest && !r.AtBest }) {
			warn("these are the results of the last step; for those of the checkpoints that train.keep_best chose, add --best")
			return
		}
	}
}

// State returns that of the row's runs or, if they differ, such as "2 finished, 1 failed".
func (r Row) State() string {
	counts := map[runtime.RunState]int{}
	for _, run := range r.Runs {
		counts[run.State]++
	}
	if len(counts) == 1 {
		return string(r.Runs[0].State)
	}
	var parts []string
	for _, state := range states {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return strings.Join(parts, ", ")
}

var states = []runtime.RunState{runtime.RunFinished, runtime.RunRunning, runtime.RunStopped, runtime.RunFailed}

// step spells that of a run's results, or is "" if it has none.
func (r Row) step() string {
	if len(r.Runs[0].Results) == 0 {
		return ""
	}
	return strconv.Itoa(r.Runs[0].Step)
}

// Failure says why the first of the row's runs to have failed did so, or is "".
func (r Row) Failure() string { return r.first(func(run *Run) string { return run.Failure }) }

// Dropped says why a sweep stopped the first of the row's runs that it did stop, or is "".
func (r Row) Dropped() string { return r.first(func(run *Run) string { return run.Dropped }) }

func (r Row) first(text func(*Run) string) string {
	for _, run := range r.Runs {
		if text(run) != "" {
			return text(run)
		}
	}
	return ""
}
