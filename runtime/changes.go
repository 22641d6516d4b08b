package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/task"
)

// A reach is what a change to a config means to a run that is under way.
type reach int

// From the least to the most.
const (
	reachNothing reach = iota
	reachEvaluation
	reachUpdates // the steps to come
	reachStart   // the first weights
	reachBatch   // the rows of all ranks together
	reachData
	reachOptimizer
	reachModel
	reachCode
)

// The greatest reach of a change that a run survives, and that its checkpoints do.
const (
	resumable = reachUpdates
	loadable  = reachData
)

var refusals = map[reach]string{
	reachStart:     "it alters the weights that the run started from",
	reachBatch:     "it alters the total batch; change batch_size too, so that the two multiply to the same",
	reachData:      "it alters the training data or its order",
	reachOptimizer: "it alters the optimizer's state",
	reachModel:     "it alters the model",
	reachCode:      "it alters the code of a class",
}

// steering are the params of tasks that only shape the steps to come.
var steering = []string{"task_schedule", "task_probs", "task_global_step", "temperature", "distillation_loss_weight"}

// reachOf judges a change. What it does not know counts as part of the model.
func reachOf(c params.Change) reach {
	_, c.Path = withinTask(c.Path)
	switch {
	case c.Recoded != nil:
		return reachCode
	case under(c.Path, "eval", "samples_per_summary"):
		return reachEvaluation
	case c.Operational, under(c.Path, "name"):
		return reachNothing
	case under(c.Path, "input", task.TrainSplit) && through(c.Path, "tokenizer"):
		return reachModel
	case under(c.Path, "input", task.TrainSplit), under(c.Path, "random_seed"):
		return reachData
	case under(c.Path, "cluster", "worker", "replicas"):
		return reachBatch
	case under(c.Path, "cluster"):
		return reachUpdates
	case under(c.Path, "input"):
		return reachEvaluation
	case under(c.Path, "train", "warm_start"), under(c.Path, "teacher_from"):
		return reachStart
	case under(c.Path, "train_teacher"):
		return reachOptimizer
	case isPrecision(c), len(c.Path) > 0 && slices.Contains(steering, c.Path[0].Name):
		return reachUpdates
	case through(c.Path, "vn"), under(c.Path, "train", "vn_std"), under(c.Path, "train", "vn_start_step"):
		return reachUpdates
	case under(c.Path, "train", "ema_decay") && c.Old != params.Float(0) && c.New != params.Float(0):
		return reachUpdates // whereas turning it on or off adds or removes variables
	case under(c.Path, "train", "learner"):
		return reachOfLearner(c.Path[2:])
	}
	return reachModel
}

// replicasPath leads to the number of ranks that train.
const replicasPath = "cluster.worker.replicas"

// rebatched is [params.Diff] for a resume. If the replicas differ and every total
// batch of training is the same, that is operational: only who has each row changes.
func rebatched(before, after *params.Params) []params.Change {
	changes := params.Diff(before, after)
	if slices.Equal(totalBatches(before), totalBatches(after)) {
		for i, c := range changes {
			if c.Path.String() == replicasPath || isTrainingBatch(c.Path) {
				changes[i].Operational = true
			}
		}
	}
	return changes
}

// batchFields are the params of inputs that count the rows of one replica.
var batchFields = []string{"batch_size", "bucket_batch_limit"}

func isTrainingBatch(path params.Path) bool {
	_, path = withinTask(path)
	return under(path, "input", task.TrainSplit) && slices.Contains(batchFields, path[len(path)-1].Name)
}

// totalBatches lists the rows of all ranks together, for each size of training batch.
func totalBatches(root *params.Params) (totals []int) {
	replicas := intAt(root, replicasPath)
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

// withinTask splits a path that leads into a task of a MultiTask. Any other has no task.
func withinTask(path params.Path) (name string, rest params.Path) {
	if len(path) > 2 && under(path, "tasks") {
		return path[1].Name, path[2:]
	}
	return "", path
}

// isPrecision reports whether c is to an fprop_dtype, or to a setting of a
// quantization domain. Those alter results, but no variable.
func isPrecision(c params.Change) bool {
	last := len(c.Path) - 1
	return last >= 0 && (c.Path[last].Name == "fprop_dtype" || through(c.Path[:last], "qdomain") && isSetting(c.Old) && isSetting(c.New))
}

func isSetting(v params.Value) bool {
	switch v.(type) {
	case params.Int, params.Float, params.Bool:
		return true
	}
	return false
}

// through reports whether any step of path has the name.
func through(path params.Path, name string) bool {
	return slices.ContainsFunc(path, func(s params.Step) bool { return s.Name == name })
}

// stateful are the params within a learner that decide which state it has, or
// what that state means.
var stateful = []string{
	"name", "loss_name", "bprop_variable_filter", "bprop_variable_exclusion", "grad_norm_tracker",
	"optimizer", "optimizer_tpl", "accum_steps",
}

// reachOfLearner judges a change at a path within train.learner.
func reachOfLearner(path params.Path) reach {
	if len(path) > 0 && path[0].IsIndex {
		path = path[1:]
	}
	if len(path) == 0 || slices.Contains(stateful, path[len(path)-1].Name) {
		return reachOptimizer
	}
	return reachUpdates
}

// under reports whether path begins with the names.
func under(path params.Path, names ...string) bool {
	return len(path) >= len(names) &&
		slices.EqualFunc(path[:len(names)], names, func(s params.Step, name string) bool { return s.Name == name })
}

// within reports whether no change reaches further than limit.
func within(changes []params.Change, limit reach) bool {
	return !slices.ContainsFunc(changes, func(c params.Change) bool { return reachOf(c) > limit })
}

// outdates reports whether a change makes past results of a [Record.Source] stale.
func outdates(changes []params.Change, source string) bool {
	return slices.ContainsFunc(changes, isPrecision) || remeasures(changes, source)
}

// remeasures reports whether a change alters which samples of a source are evaluated.
func remeasures(changes []params.Change, source string) bool {
	return slices.ContainsFunc(changes, func(c params.Change) bool {
		name, path := withinTask(c.Path)
		split, ofTask := strings.CutPrefix(source, Record{Task: name}.Source())
		return ofTask && reachOf(c) == reachEvaluation && (under(path, "eval") || under(path, "input", split))
	})
}

// listChanges words each change on a line of its own, with its verdict.
func listChanges(changes []params.Change, limit reach) string {
	accepted := "applied"
	if !within(changes, limit) {
		accepted = "allowed"
	}
	var b strings.Builder
	for _, c := range changes {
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
		if r := reachOf(c); r > limit {
			fmt.Fprintf(&b, " (refused: %s; from %s)", refusals[r], c.Origin)
		} else {
			fmt.Fprintf(&b, " (%s)", accepted)
		}
	}
	return b.String()
}
