package model

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A Split is one of the inputs of a task. Task is the name that the task has in
// records and variables, which is empty unless it is within a MultiTask.
type Split struct{ Task, Name string }

// String spells the split as [summary.Record.Source] does.
func (s Split) String() string { return summary.Record{Task: s.Task, Split: s.Name}.Source() }

// TaskPath returns the path in the experiment of a path within the split's task.
func (s Split) TaskPath(path string) string {
	if s.Task == "" {
		return path
	}
	return params.JoinPath(params.Path{{Name: "tasks"}, {Name: s.Task}}.String(), path)
}

// InputPath returns the path of a param of the split's input, or of the input itself for "".
func (s Split) InputPath(field string) string {
	return params.JoinPath(s.TaskPath(params.Path{{Name: "input"}, {Name: s.Name}}.String()), field)
}

// Tasks returns the sorted names of the tasks of a MultiTask, and nil for any other experiment.
func (c Config) Tasks() []string {
	if !multitask.Is(c.Params) {
		return nil
	}
	return keysAt(c.Params, "tasks")
}

// taskNames returns the names that the tasks have in a [Split].
func (c Config) taskNames() []string {
	if names := c.Tasks(); names != nil {
		return names
	}
	return []string{""}
}

// CheckTask refuses the value of --task if it is not that of a task.
func (c Config) CheckTask(name string) error {
	if !slices.Contains(c.Tasks(), name) {
		return usage.Errorf("--task: the experiment has no task %q%s", name, params.Hint(name, c.Tasks()))
	}
	return nil
}

// Splits returns those of all tasks, in order.
func (c Config) Splits() (all []Split) {
	for _, t := range c.taskNames() {
		for _, name := range keysAt(c.Params, Split{Task: t}.TaskPath("input")) {
			all = append(all, Split{t, name})
		}
	}
	return all
}

// EvaluatedSplits returns the splits other than those that train.
func (c Config) EvaluatedSplits() []Split {
	return slices.DeleteFunc(c.Splits(), func(s Split) bool { return s.Name == task.TrainSplit })
}

// FinalSplitsPath is the path, within a task, of the splits that are evaluated only when training ends.
const FinalSplitsPath = "eval.final_splits"

// IsFinal reports whether a split is one of its task's eval.final_splits.
func (c Config) IsFinal(s Split) bool {
	value, _ := c.Params.Get(s.TaskPath(FinalSplitsPath))
	if names, ok := value.(*params.List); ok {
		for _, name := range names.All() {
			if name == params.String(s.Name) {
				return true
			}
		}
	}
	return false
}

// PeriodicSplits returns those that are evaluated during training.
func (c Config) PeriodicSplits() []Split { return slices.DeleteFunc(c.EvaluatedSplits(), c.IsFinal) }

// FindSplits returns the split that is spelled so, or else that of every task that has
// one of the name. For "" it returns those that are evaluated.
func (c Config) FindSplits(name string) ([]Split, error) {
	if name == "" {
		return c.EvaluatedSplits(), nil
	}
	return c.splitsNamed(name)
}

func (c Config) splitsNamed(name string) ([]Split, error) {
	found := slices.DeleteFunc(c.Splits(), func(s Split) bool { return s.String() != name && s.Name != name })
	if len(found) == 0 {
		return nil, usage.Errorf("the experiment has no split %q%s", name, params.Hint(name, Names(c.Splits())))
	}
	return found, nil
}

// Names spells each of the splits.
func Names(splits []Split) (names []string) {
	for _, s := range splits {
		names = append(names, s.String())
	}
	return names
}

// keysAt returns the keys of the map at a path. What lacks it is no task, which Check reports.
func keysAt(p *params.Params, path string) []string {
	value, _ := p.Get(path)
	if m, ok := value.(*params.Map); ok {
		return m.Keys()
	}
	return nil
}

// withinTask splits a path that leads into a task of a MultiTask. Any other has no task.
func withinTask(path params.Path) (name string, rest params.Path) {
	if len(path) > 2 && under(path, "tasks") {
		return path[1].Name, path[2:]
	}
	return "", path
}

// splitAt returns the split whose input a path leads to or into, if there is one.
func splitAt(path params.Path) (Split, bool) {
	name, rest := withinTask(path)
	if len(rest) < 2 || !under(rest, "input") {
		return Split{}, false
	}
	return Split{name, rest[1].Name}, true
}

// IsInput reports whether a path leads to or into a task's inputs.
func IsInput(path string) bool {
	steps, _ := params.ParsePath(path) // what does not parse leads nowhere
	_, steps = withinTask(steps)
	return under(steps, "input")
}

// under reports whether path begins with the names.
func under(path params.Path, names ...string) bool {
	return len(path) >= len(names) &&
		slices.EqualFunc(path[:len(names)], names, func(s params.Step, name string) bool { return s.Name == name })
}
