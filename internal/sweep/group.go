package sweep

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/lingo/lingo/internal/runs"
)

// A group is the trials that differ only in their seeds.
type group struct {
	Values map[string]string `json:"values"` // of the settings that set it apart
	Runs   []string          `json:"runs"`
	Score  runs.Stat         `json:"score"` // over those that have finished
}

// bySeeds joins the trials that differ only in their seeds, and keeps their order.
func bySeeds(trials []*trial) (groups [][]*trial) {
	places := map[string]int{}
	for _, t := range trials {
		if _, ok := places[t.group]; !ok {
			places[t.group], groups = len(groups), append(groups, nil)
		}
		groups[places[t.group]] = append(groups[places[t.group]], t)
	}
	return groups
}

// groups returns those that have a score, from the best on, or none if no trials differ only in their seeds.
func (s *Sweep) groups() (all []group) {
	joined, seeds := bySeeds(s.trials), map[int]bool{}
	if len(joined) == len(s.trials) {
		return nil
	}
	for _, members := range joined {
		for _, t := range members {
			for i, own := range t.varying {
				seeds[i] = seeds[i] || own != members[0].varying[i]
			}
		}
	}
	for _, members := range joined {
		g := group{Values: map[string]string{}}
		for i, own := range members[0].varying {
			if !seeds[i] {
				g.Values[own.name] = own.value
			}
		}
		var scores []float64
		for _, t := range members {
			if g.Runs = append(g.Runs, t.dir); t.status == finished {
				scores = append(scores, t.score)
			}
		}
		if len(scores) > 0 {
			g.Score = runs.StatOf(scores)
			all = append(all, g)
		}
	}
	slices.SortStableFunc(all, func(a, b group) int { return s.compare(a.Score.Mean, b.Score.Mean) })
	return all
}

// writeGroups writes the ranking of the means over seeds, if there is one.
func (s *Sweep) writeGroups(w io.Writer) error {
	groups := s.groups()
	if len(groups) == 0 {
		return nil
	}
	columns := slices.DeleteFunc(slices.Clone(s.trials[0].varying), func(c setting) bool {
		_, shown := groups[0].Values[c.name]
		return !shown
	})
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nRANK\t")
	for _, c := range columns {
		fmt.Fprint(table, c.name, "\t")
	}
	fmt.Fprintf(table, "%s %s\tSEEDS\n", s.opts.Split, s.opts.Metric)
	for i, g := range groups {
		fmt.Fprint(table, i+1, "\t")
		for _, c := range columns {
			fmt.Fprint(table, g.Values[c.name], "\t")
		}
		fmt.Fprintf(table, "%s\t%s\n", g.Score, runs.CountOf(g.Score.N, len(g.Runs)))
	}
	return table.Flush()
}
