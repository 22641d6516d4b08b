package runs

import (
	"slices"
	"strings"
)

// maxLabelParams is the most that a label lists, besides seeds, before it keeps only those that it needs.
const maxLabelParams = 3

func (p Param) isSeed() bool { return strings.HasSuffix(p.Path, seedParam) }

// label gives each row its Label.
func (t *Table) label() {
	uses := map[string]int{}
	for i, listed := range t.labelParams() {
		var parts, seeds []string
		for j, p := range t.Params {
			switch part := p.Name + "=" + p.values[i]; {
			case p.values[i] == "":
			case p.isSeed():
				seeds = append(seeds, part)
			case slices.Contains(listed, j):
				parts = append(parts, part)
			}
		}
		t.Rows[i].Label = strings.Join(append(parts, seeds...), " ")
		uses[t.Rows[i].Label]++
	}
	for i := range t.Rows {
		row := &t.Rows[i]
		row.ambiguous = uses[row.Label] > 1
		if row.Label == "" {
			row.Label = row.Runs[0].resolved.Name()
		}
		if row.ambiguous {
			row.Label += " (" + row.Runs[0].Folder + ")"
		}
	}
}

// labelParams returns, for each row, the indexes of the params other than seeds that its label lists.
func (t *Table) labelParams() [][]int {
	all, rows := make([][]int, len(t.Rows)), make([]int, len(t.Rows))
	for i := range t.Rows {
		rows[i] = i
		for j, p := range t.Params {
			if p.values[i] != "" && !p.isSeed() {
				all[i] = append(all[i], j)
			}
		}
	}
	if !slices.ContainsFunc(all, func(own []int) bool { return len(own) > maxLabelParams }) {
		return all
	}
	needed := make([][]int, len(t.Rows))
	t.tellApart(rows, needed)
	for i := range needed {
		if needed[i] == nil { // It stands out only by what it lacks.
			needed[i] = all[i][:min(1, len(all[i]))]
		}
	}
	return needed
}

// tellApart splits rows by the param that has the most values among them, and then splits
// each part in turn. It adds those params to the ones that the rows need.
func (t *Table) tellApart(rows []int, needed [][]int) {
	var chosen int
	var parts map[string][]int
	for j, p := range t.Params {
		byValue := map[string][]int{}
		for _, i := range rows {
			byValue[p.values[i]] = append(byValue[p.values[i]], i)
		}
		if !p.isSeed() && len(byValue) > max(1, len(parts)) {
			chosen, parts = j, byValue
		}
	}
	for value, part := range parts {
		if value != "" {
			for _, i := range part {
				needed[i] = append(needed[i], chosen)
			}
		}
		t.tellApart(part, needed)
	}
}
