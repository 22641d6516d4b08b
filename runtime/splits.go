package runtime

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/task"
)

// A splitID is a split of one of an experiment's tasks. The task is "" if it is
// the whole experiment.
type splitID struct{ task, name string }

// String spells the split as [Record.Source] does.
func (s splitID) String() string { return Record{Task: s.task, Split: s.name}.Source() }

// taskPath returns the path in the experiment of a path within the split's task.
func (s splitID) taskPath(path string) string {
	if s.task == "" {
		return path
	}
	return params.JoinPath(params.Path{{Name: "tasks"}, {Name: s.task}}.String(), path)
}

// inputPath returns the path of a param of the split's input, or of the input itself for "".
func (s splitID) inputPath(field string) string {
	return params.JoinPath(s.taskPath(params.Path{{Name: "input"}, {Name: s.name}}.String()), field)
}

// Tasks returns the sorted names of the tasks of a MultiTask, and nil for any other experiment.
func (e *Experiment) Tasks() []string { return keysAt(e.Params, "tasks") }

// Splits returns the names of the experiment's inputs, in order. In a MultiTask
// they are "task/split".
func (e *Experiment) Splits() (names []string) {
	for _, s := range e.splits() {
		names = append(names, s.String())
	}
	return names
}

func (e *Experiment) splits() (all []splitID) {
	tasks := e.Tasks()
	if len(tasks) == 0 {
		tasks = []string{""}
	}
	for _, t := range tasks {
		for _, name := range keysAt(e.Params, splitID{task: t}.taskPath("input")) {
			all = append(all, splitID{t, name})
		}
	}
	return all
}

func (e *Experiment) evaluatedSplits() []splitID {
	return slices.DeleteFunc(e.splits(), func(s splitID) bool { return s.name == task.TrainSplit })
}

// findSplits returns the split that is spelled so, or else that of every task that has one of the name.
func (e *Experiment) findSplits(name string) ([]splitID, error) {
	found := slices.DeleteFunc(e.splits(), func(s splitID) bool { return s.String() != name && s.name != name })
	if len(found) == 0 {
		return nil, usagef("the experiment has no split %q%s", name, params.Hint(name, e.Splits()))
	}
	return found, nil
}

// keysAt returns the keys of the map at a path. What lacks it is no task, which Check reports.
func keysAt(p *params.Params, path string) []string {
	value, _ := p.Get(path)
	if m, ok := value.(*params.Map); ok {
		return m.Keys()
	}
	return nil
}

// inputOf returns the path of the input behind a [Record.Source] of the experiment.
func (e *Experiment) inputOf(source string) string {
	splits := e.splits()
	return splits[slices.IndexFunc(splits, func(s splitID) bool { return s.String() == source })].inputPath("")
}

// isInput reports whether a path leads to a task's input.
func isInput(path string) bool {
	steps, _ := params.ParsePath(path) // what does not parse leads nowhere
	_, steps = withinTask(steps)
	return under(steps, "input")
}
