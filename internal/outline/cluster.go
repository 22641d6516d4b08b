package outline

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// isDistributed reports whether a run has more than one process.
func isDistributed(c runtime.Deployment) bool { return len(c.Ranks) > 0 || len(c.Jobs) > 1 }

// deployment lists the jobs, the costs of the ranks and the placement of the variables. It is empty for one process.
func deployment(c runtime.Deployment) string {
	if !isDistributed(c) {
		return ""
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "total batch     %s\n\njob\treplicas\tGPUs\ttargets\n", units.Count(int64(c.TotalBatch)))
	for _, j := range c.Jobs {
		targets := "this machine"
		if len(j.Targets) > 0 {
			targets = strings.Join(j.Targets, ", ")
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", j.Name, j.Replicas, j.GPUs, targets)
	}
	if len(c.Ranks) > 0 {
		fmt.Fprintln(table, "\nranks\tvariables\tpeak memory\tsent per step")
	}
	for _, g := range c.Ranks {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", someRanks(g.Ranks), bytes(g.VariableBytes), bytes(g.PeakBytes), bytes(g.SentBytes))
	}
	if len(c.Homes) > 0 {
		fmt.Fprintln(table, "\nvariable\tplacement")
	}
	for _, h := range c.Homes {
		if h.Slice != nil {
			fmt.Fprintf(table, "%s\tslices of %s\n", h.Variable, shape(h.Slice))
		} else {
			fmt.Fprintf(table, "%s\trank %d\n", h.Variable, h.Owner)
		}
	}
	_ = table.Flush() // a Builder cannot fail
	return b.String()
}

func bytes(n int64) string { return ifKnown(n, units.Scaled(n, "B")) }

// someRanks lists ranks, or the first few and how many there are.
func someRanks(ranks []int) string {
	const shown = 3
	words := spans(ranks)
	if len(words) > shown {
		words = append(words[:shown], fmt.Sprintf("… (%d ranks)", len(ranks)))
	}
	return strings.Join(words, ", ")
}

// spans writes each run of ascending numbers, as in "0" and "2-5".
func spans(numbers []int) (words []string) {
	for first, last := 0, 0; first < len(numbers); first = last + 1 {
		for last = first; last+1 < len(numbers) && numbers[last+1] == numbers[last]+1; {
			last++
		}
		word := strconv.Itoa(numbers[first])
		if last > first {
			word += "-" + strconv.Itoa(numbers[last])
		}
		words = append(words, word)
	}
	return words
}

type (
	clusterJSON struct {
		TotalBatch int             `json:"total_batch"`
		Jobs       []jobJSON       `json:"jobs"`
		Ranks      []ranksJSON     `json:"ranks,omitempty"`
		Placement  []placementJSON `json:"placement,omitempty"`
	}
	jobJSON struct {
		Name     string   `json:"name"`
		Replicas int      `json:"replicas"`
		GPUs     int      `json:"gpus"`
		Targets  []string `json:"targets,omitempty"`
	}
	ranksJSON struct {
		Ranks         string `json:"ranks"`
		Count         int    `json:"count"`
		VariableBytes size   `json:"variable_bytes"`
		PeakBytes     size   `json:"peak_bytes"`
		SentBytes     size   `json:"sent_bytes_per_step"`
	}
	placementJSON struct {
		Variable string `json:"variable"`
		Owner    *int   `json:"owner,omitempty"`
		Slice    []int  `json:"slice_shape,omitempty"`
	}
)

// newClusterJSON returns nil for one process.
func newClusterJSON(c runtime.Deployment) *clusterJSON {
	if !isDistributed(c) {
		return nil
	}
	out := &clusterJSON{TotalBatch: c.TotalBatch}
	for _, j := range c.Jobs {
		out.Jobs = append(out.Jobs, jobJSON(j))
	}
	for _, g := range c.Ranks {
		out.Ranks = append(out.Ranks, ranksJSON{strings.Join(spans(g.Ranks), ", "), len(g.Ranks), size(g.VariableBytes), size(g.PeakBytes), size(g.SentBytes)})
	}
	for _, h := range c.Homes {
		placement := placementJSON{Variable: h.Variable, Slice: h.Slice}
		if h.Slice == nil {
			placement.Owner = &h.Owner
		}
		out.Placement = append(out.Placement, placement)
	}
	return out
}
