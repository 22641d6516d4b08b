package model

import "github.com/lingo/lingo/runtime/internal/classes/multitask"

const frozenParam = "frozen_dtype"

// checkFrozenDtype refuses the param where a matrix could not be held in one form for the whole run.
func checkFrozenDtype(tasks *multitask.Set) error {
	for _, member := range tasks.Members {
		base := member.TaskBase()
		if base.FrozenDtype == nil {
			base = tasks.Root
		}
		switch {
		case base.FrozenDtype == nil || *base.FrozenDtype == "float32":
		case member.Name != "":
			return base.Errorf(frozenParam, "does not work in a MultiTask, where one task may train what another freezes; give --frozen-dtype to eval, predict or generate")
		case len(base.Cluster.Layout) > 0:
			return base.Errorf(frozenParam, "does not work with cluster.layout, since a sharded matrix is not packed; set one of them to its default")
		}
	}
	return nil
}
