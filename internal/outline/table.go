// Package outline renders a model's description as a table, as JSON or as a diagram.
package outline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// Rows returns the cells of [Table]: a header, and then the features, the layers
// and the work outside them.
func Rows(d *runtime.Description) [][5]string {
	rows := [][5]string{{"layer", "class", "output", "parameters", "FLOPs"}}
	for _, f := range d.Features {
		rows = append(rows, [5]string{"(" + f.Name + ")", "", shape(f.Shape)})
	}
	for _, l := range d.Layers {
		name := strings.Repeat("  ", l.Depth) + shortName(l)
		if l.Shared {
			name += " (shared)"
		}
		rows = append(rows, [5]string{name, l.Class, shape(l.Shape), count(l.Parameters), flops(l.FLOPs)})
	}
	return append(rows, [5]string{0: "(loss)", 4: flops(d.LossFLOPs)}, [5]string{0: "(optimizer)", 4: flops(d.OptimizerFLOPs)})
}

// Totals words what the whole model costs, on one line.
func Totals(d *runtime.Description) string {
	return fmt.Sprintf("%s parameters, %s FLOPs per step, %s of peak memory", count(d.Parameters), flops(d.FLOPsPerStep), bytes(d.PeakBytes))
}

// Table lists the layers, indented within those that hold them, and the totals.
func Table(d *runtime.Description) string {
	const textColumns = 3 // the others are numbers, and align right
	rows := Rows(d)
	var widths [5]int
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if i < textColumns {
				fmt.Fprintf(&line, "%-*s  ", widths[i], cell)
			} else {
				fmt.Fprintf(&line, "%*s  ", widths[i], cell)
			}
		}
		fmt.Fprintln(&b, strings.TrimRight(line.String(), " "))
	}
	step := flops(d.FLOPsPerStep)
	if d.FLOPsPerStep == 0 {
		step = "none, since no split trains"
	}
	peak := bytes(d.PeakBytes)
	if d.PeakInput != "" && d.PeakBytes >= 0 {
		peak += ", to evaluate " + d.PeakInput
	}
	fmt.Fprintf(&b, "\nparameters      %s\nFLOPs per step  %s\npeak memory     %s\n",
		count(d.Parameters), step, peak)
	if d.GPU != nil && d.FLOPsPerStep != 0 {
		fmt.Fprintf(&b, "GPU launches    %s\nGPU traffic     %s\n", count(d.GPU.Launches), bytes(d.GPU.TrafficBytes))
	}
	if n := len(d.Recomputed); n > 3 {
		fmt.Fprintf(&b, "recomputed      %s, %s and %d more layers\n", d.Recomputed[0], d.Recomputed[1], n-2)
	} else if n > 0 {
		fmt.Fprintf(&b, "recomputed      %s\n", strings.Join(d.Recomputed, ", "))
	}
	if d.LogitChunks > 1 {
		fmt.Fprintf(&b, "logits          in %d chunks\n", d.LogitChunks)
	}
	if d.PeakBytes < 0 {
		b.WriteString("\n? awaits the data, which sets sizes such as that of a vocabulary or of the longest text\n")
	}
	return b.String() + deployment(d.Cluster) + treatments(d.Variables)
}

// shortName is l's name within the layer that holds it, such as shortcut/dense_0.
func shortName(l runtime.Layer) string { return strings.TrimPrefix(l.Name, l.Parent+"/") }

func count(n int64) string { return ifKnown(n, units.Count(n)) }
func flops(n int64) string { return ifKnown(n, units.Scaled(n, "")) }

// ifKnown returns text, the spelling of n, or "?" if only the data can give n.
func ifKnown(n int64, text string) string {
	if n < 0 {
		return "?"
	}
	return text
}

func shape(dims []int) string {
	words := make([]string, len(dims))
	for i, size := range dims {
		words[i] = ifKnown(int64(size), strconv.Itoa(size))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// treatments lists the variables of each learner, unless one trains all,
// those of each parameter group, and those that are frozen, averaged or noisy.
// It is empty for a plain model.
func treatments(variables []runtime.Variable) string {
	groups, learners := map[string][]runtime.Variable{}, map[string][]runtime.Variable{}
	for _, v := range variables {
		for label, applies := range map[string]bool{"frozen": v.Frozen, "averaged": v.Averaged, "with noise": v.Noisy} {
			if applies {
				groups[label] = append(groups[label], v)
			}
		}
		for _, name := range v.Learners {
			label := "trained by " + name
			learners[label] = append(learners[label], v)
		}
	}
	if len(learners) > 1 {
		maps.Copy(groups, learners)
	}
	for _, v := range variables {
		for _, g := range v.Groups {
			label := "group " + cmp.Or(g.Name, "(none)")
			if len(learners) > 1 {
				label += " of " + g.Learner
			}
			if g.RateFactor != 1 {
				label += fmt.Sprintf(", learning rate × %.4g", g.RateFactor)
			}
			if g.Exempt {
				label += ", no decay"
			}
			groups[label] = append(groups[label], v)
		}
	}
	var b strings.Builder
	for _, label := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&b, "\n%s: %s", label, listOf(groups[label]))
	}
	if b.Len() > 0 {
		b.WriteByte('\n')
	}
	return b.String()
}

// listOf names variables. A long list is abridged, and ends with a count of their values.
func listOf(variables []runtime.Variable) string {
	const short = 12
	var names []string
	for _, v := range variables {
		names = append(names, v.Name)
	}
	if len(names) <= short {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s; %s parameters in all", runtime.ListNames(names), count(sizeOf(variables)))
}

func sizeOf(variables []runtime.Variable) (total int64) {
	for _, v := range variables {
		size := int64(1)
		for _, n := range v.Shape {
			if n < 0 {
				return int64(n) // It awaits the data.
			}
			size *= int64(n)
		}
		total += size
	}
	return total
}
