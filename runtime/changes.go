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
	reachData
	reachOptimizer
	reachModel
)

// The greatest reach of a change that a run survives, and that its checkpoints do.
const (
	resumable = reachUpdates
	loadable  = reachData
)

var refusals = map[reach]string{
	reachData:      "it alters the training data or its order",
	reachOptimizer: "it alters the optimizer's state",
	reachModel:     "it alters the model",
}

// reachOf judges a change. What it does not know counts as part of the model.
func reachOf(c params.Change) reach {
	switch {
	case under(c.Path, "eval", "samples_per_summary"):
		return reachEvaluation
	case c.Operational, under(c.Path, "name"):
		return reachNothing
	case under(c.Path, "input", task.TrainSplit, "tokenizer"):
		return reachModel
	case under(c.Path, "input", task.TrainSplit), under(c.Path, "random_seed"):
		return reachData
	case under(c.Path, "input"):
		return reachEvaluation
	case isPrecision(c):
		return reachUpdates
	case under(c.Path, "train", "learner"):
		return reachOfLearner(c.Path[2:])
	}
	return reachModel
}

// isPrecision reports whether c is to an fprop_dtype, which alters results but no variable.
func isPrecision(c params.Change) bool {
	return len(c.Path) > 0 && c.Path[len(c.Path)-1].Name == "fprop_dtype"
}

// reachOfLearner judges a change at a path within train.learner.
func reachOfLearner(path params.Path) reach {
	if len(path) > 0 && path[0].IsIndex {
		path = path[1:]
	}
	// An optimizer's class decides which state there is, and accum_steps what
	// that state means. Its other params do neither.
	if len(path) == 0 || slices.Contains([]string{"optimizer", "optimizer_tpl", "accum_steps"}, path[len(path)-1].Name) {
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

// outdates reports whether a change makes past results on a split stale.
func outdates(changes []params.Change, split string) bool {
	return slices.ContainsFunc(changes, func(c params.Change) bool {
		return isPrecision(c) || reachOf(c) == reachEvaluation && (under(c.Path, "eval") || under(c.Path, "input", split))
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
