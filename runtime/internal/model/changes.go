package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/task"
)

// The greatest effect of a change that a run survives, and that its checkpoints do.
const (
	Resumable = params.AffectsPrecision
	Loadable  = params.AffectsData
)

var refusals = map[params.Effect]string{
	params.AffectsStart:     "it alters the weights that the run started from",
	params.AffectsBatch:     "it alters the total batch; change batch_size too, so that the two multiply to the same",
	params.AffectsData:      "it alters the training data or its order",
	params.AffectsOptimizer: "it alters the optimizer's state",
	params.AffectsModel:     "it alters the model",
	params.AffectsCode:      "it alters the code of a class",
}

func refusal(c params.Change) string {
	if isLimit(c.Path) {
		return "a schedule takes its length from it; to go on, give that schedule total_steps and name the run's folder"
	}
	return refusals[c.Affects]
}

// Changes are the differences between the config of a run and another.
type Changes []params.Change

// ChangesSince compares c with the config that a run was trained with. The params'
// tags say what each change affects, but for what depends on where a param stands.
func (c Config) ChangesSince(saved Config) Changes {
	return changesBetween(saved.Minimal(), c.Minimal())
}

func changesBetween(before, after *params.Params) Changes {
	changes := params.Diff(before, after)
	sameBatches := slices.Equal(totalBatches(before), totalBatches(after))
	stretched := followsRun(before) && followsRun(after)
	for i, change := range changes {
		_, inTask := withinTask(change.Path)
		switch split, inInput := splitAt(change.Path); {
		case change.Affects == params.AffectsCode:
		case len(inTask) == 1 && under(inTask, "name"): // a task's names its run folder, and a layer's its variables
			changes[i].Affects = params.AffectsNothing
		case inInput && split.Name != task.TrainSplit:
			changes[i].Affects = min(change.Affects, params.AffectsEvaluation)
		case sameBatches && (change.Path.String() == ReplicasPath || isTrainingBatch(change.Path)):
			changes[i].Affects = params.AffectsNothing // only which rank has each row changes
		case stretched && isLimit(change.Path):
			changes[i].Affects = params.AffectsStart // the steps so far would have had other rates
		case isCoefficient(after, change):
			changes[i].Affects = min(change.Affects, params.AffectsUpdates)
		}
	}
	return changes
}

// isCoefficient reports whether a change is from one number to another, in a field of a
// declared optimizer. If that alters the state's shapes, the checkpoint is refused as it is opened.
func isCoefficient(root *params.Params, c params.Change) bool {
	if !isNumber(c.Old) || !isNumber(c.New) {
		return false
	}
	holder, _ := root.Get(c.Path[:len(c.Path)-1].String())
	node, ok := holder.(*params.Params)
	return ok && node.Class().Code != nil && node.Class().Code.Kind == "optimizer"
}

func isNumber(v params.Value) bool {
	switch v.(type) {
	case params.Int, params.Float:
		return true
	}
	return false
}

func isTrainingBatch(path params.Path) bool {
	split, ok := splitAt(path)
	return ok && split.Name == task.TrainSplit && slices.Contains(batchFields, path[len(path)-1].Name)
}

// totalBatches lists the rows of all ranks together, for each size of training batch.
func totalBatches(root *params.Params) (totals []int) {
	replicas := intAt(root, ReplicasPath)
	for node := range root.Nodes() {
		for _, field := range batchFields {
			if node.Class().Field(field) == nil || !isTrainingBatch(append(params.PathOf(node), params.Step{Name: field})) {
				continue
			}
			switch value, _ := node.Get(field); value := value.(type) {
			case params.Int:
				totals = append(totals, replicas*int(value))
			case *params.List:
				for i := range value.Len() {
					totals = append(totals, replicas*intAt(node, fmt.Sprintf("%s[%d]", field, i)))
				}
			}
		}
	}
	return totals
}

// Within reports whether no change has a greater effect than limit.
func (cs Changes) Within(limit params.Effect) bool {
	return !slices.ContainsFunc(cs, func(c params.Change) bool { return c.Affects > limit })
}

// Outdate reports whether a change makes the past results of a split stale.
func (cs Changes) Outdate(split Split) bool {
	return cs.Remeasure(split) || slices.ContainsFunc(cs, func(c params.Change) bool { return c.Affects == params.AffectsPrecision })
}

// Remeasure reports whether a change alters which samples of a split are evaluated, or how.
func (cs Changes) Remeasure(split Split) bool {
	return slices.ContainsFunc(cs, func(c params.Change) bool {
		name, _ := withinTask(c.Path)
		changed, inInput := splitAt(c.Path)
		return c.Affects == params.AffectsEvaluation && (inInput && changed == split || !inInput && (name == "" || name == split.Task))
	})
}

// List words each change on a line of its own, with its verdict.
func (cs Changes) List(limit params.Effect) string {
	accepted := "applied"
	if !cs.Within(limit) {
		accepted = "allowed"
	}
	var b strings.Builder
	for _, c := range cs {
		path := c.Path.String()
		if path == "" {
			path = "experiment"
		}
		switch c.Kind {
		case params.Added:
			fmt.Fprintf(&b, "\n  %s: added %s", path, params.Format(c.New))
		case params.Removed:
			fmt.Fprintf(&b, "\n  %s: removed %s", path, params.Format(c.Old))
		case params.Changed:
			fmt.Fprintf(&b, "\n  %s: %s -> %s", path, params.Format(c.Old), params.Format(c.New))
		}
		if c.Affects > limit {
			fmt.Fprintf(&b, " (refused: %s; from %s)", refusal(c), c.Origin)
		} else {
			fmt.Fprintf(&b, " (%s)", accepted)
		}
	}
	return b.String()
}
