package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lingo/lingo/runtime"
)

// goal returns GoalMin or GoalMax.
func (s *Sweep) goal() string {
	switch {
	case s.opts.Goal != GoalAuto:
		return s.opts.Goal
	case strings.HasSuffix(s.opts.Metric, "accuracy"), s.opts.Metric == "r2":
		return GoalMax
	}
	return GoalMin
}

// compare puts the better score first.
func (s *Sweep) compare(a, b float64) int {
	if s.goal() == GoalMax {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// ranked returns the finished trials from the best on, and then the others.
func (s *Sweep) ranked() []*trial {
	var scored, others []*trial
	for _, t := range s.trials {
		if t.status == finished {
			scored = append(scored, t)
		} else {
			others = append(others, t)
		}
	}
	slices.SortStableFunc(scored, func(a, b *trial) int { return s.compare(a.score, b.score) })
	return append(scored, others...)
}

func spellScore(score float64) string { return fmt.Sprintf("%#.5g", score) }

// WriteTable writes the ranking, with a column for each flag in which the trials differ.
func (s *Sweep) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "RANK\t")
	for _, setting := range s.trials[0].varying {
		fmt.Fprint(table, setting.name, "\t")
	}
	fmt.Fprintf(table, "%s %s\tSTEP\tRUN\n", s.opts.Split, s.opts.Metric)
	for i, t := range s.ranked() {
		rank, score, step := "-", string(t.status), "-"
		if t.status == finished {
			rank, score, step = strconv.Itoa(i+1), spellScore(t.score), strconv.Itoa(t.result.Step)
		}
		if t.status == dropped {
			score, step = "dropped at "+spellScore(t.score), strconv.Itoa(t.result.Step)
		}
		fmt.Fprint(table, rank, "\t")
		for _, setting := range t.varying {
			fmt.Fprint(table, setting.value, "\t")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", score, step, t.dir)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return s.writeGroups(w)
}

type trialJSON struct {
	Rank    int               `json:"rank,omitempty"`
	Status  status            `json:"status"`
	Args    map[string]string `json:"args"`
	Sets    map[string]string `json:"sets"`
	Variant string            `json:"variant,omitempty"`
	Run     string            `json:"run"`
	Score   *float64          `json:"score,omitempty"`
	Result  *runtime.Record   `json:"result,omitempty"`
	Error   string            `json:"error,omitempty"`
}

// WriteJSON writes the ranking as one object.
func (s *Sweep) WriteJSON(w io.Writer) error {
	var trials []trialJSON
	for i, t := range s.ranked() {
		values := map[string]map[string]string{flagArg: {}, flagSet: {}}
		values[ofVariant] = values[flagArg]
		for _, setting := range t.varying {
			values[setting.flag][setting.name] = setting.value
		}
		row := trialJSON{Status: t.status, Args: values[flagArg], Sets: values[flagSet], Variant: t.point.variant(), Run: t.dir, Error: t.fault}
		if t.status == finished {
			row.Rank, row.Score, row.Result = i+1, &t.score, &t.result
		}
		trials = append(trials, row)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Split  string      `json:"split"`
		Metric string      `json:"metric"`
		Goal   string      `json:"goal"`
		Trials []trialJSON `json:"trials"`
		Groups []group     `json:"groups,omitempty"`
	}{s.opts.Split, s.opts.Metric, s.goal(), trials, s.groups()})
}
