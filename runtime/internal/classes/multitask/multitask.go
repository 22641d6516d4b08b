// Package multitask trains several tasks in one run. The runtime sees every
// experiment as a [Set], of which an ordinary task is the only member.
package multitask

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/task"
)

// MultiTask is the root of an experiment with several tasks.
type MultiTask struct {
	task.Base      `waives:"train.learner" doc:"Trains several tasks, one in each step. Each has its own input and learners; the root's train says when to stop, log and save."`
	Tasks          map[string]task.Task `param:"tasks,required" minlen:"2" doc:"The tasks, by the name that prefixes their variables."`
	Probs          map[string]float64   `param:"task_probs" affects:"updates" min:"0" max:"1e30" doc:"Short for task_schedule = ConstantScheduler(task_probs = ...)."`
	Schedule       Scheduler            `param:"task_schedule" affects:"updates" doc:"Chooses the task of each step. None follows task_probs or, without those, draws all tasks alike."`
	TaskGlobalStep bool                 `param:"task_global_step" affects:"updates" doc:"Has each task's schedules count its own steps, and not those of the whole run."`
	SharedLayers   []string             `param:"shared_layers" doc:"Names of layers that every task has, and whose variables they share. Those get no task's prefix."`
	RenamingRules  [][]string           `param:"variable_renaming_rules" doc:"Pairs of a regular expression, matched at the start of a variable's name, and a new name in which each %s is the next group. The last match wins, and variables of one name are one."`

	rules []rule
}

func init() { registry.Register(MultiTask{}) }

// InputLimits implements task.Task.
func (*MultiTask) InputLimits() input.Limits { return input.Limits{} }

// Forward implements task.Task. The runtime builds the graphs of the members instead.
func (m *MultiTask) Forward(s *graph.Scope, _ task.Batch) task.Result {
	s.Fail(m.errNested())
	return task.Result{}
}

func (m *MultiTask) errNested() error {
	return m.Errorf("", "a MultiTask can only be the root of an experiment")
}

// Validate checks that each setting is where it has an effect, and that the schedule fits the tasks.
func (m *MultiTask) Validate() error {
	if m.Path() != "" {
		return m.errNested()
	}
	errs := []error{m.checkRoot(), m.checkSchedule(), m.compileRules(), m.checkAverages()}
	for _, name := range m.names() {
		errs = append(errs, m.checkTask(name))
	}
	return errors.Join(errs...)
}

func (m *MultiTask) names() []string { return slices.Sorted(maps.Keys(m.Tasks)) }

// Where each param of a task belongs, unless both the root and its tasks may set it.
var (
	tasksOnly = []string{
		"input", "eval.samples_per_summary", "eval.metrics", "eval.final_splits", "train.learner",
		"train.ema_decay", "train.ema_decay_moving_vars", "train.vn_std", "train.vn_start_step",
	}
	rootOnly = []string{
		"cluster", "eval.interval_steps", "train.max_steps", "train.max_epochs", "train.summary_interval_steps",
		"train.save_interval_steps", "train.save_interval_seconds", "train.save_max_to_keep", "train.memory_budget_gb",
	}
)

// schedulePaths are those of the params that say how the tasks take turns.
var schedulePaths = []string{"task_schedule", "task_probs", "task_global_step"}

func (m *MultiTask) checkRoot() error {
	if m.Train != nil && m.Train.MaxSteps == nil && m.Train.MaxEpochs != nil {
		return m.Errorf("train.max_epochs", "waits for every task, which a schedule may put off for ever; set max_steps too")
	}
	return refuse(&m.Node, tasksOnly, "belongs to each of the tasks; set it there")
}

// A task's name becomes part of those of variables, splits and files.
func isTaskName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool { return !unicode.In(c, unicode.L, unicode.N) && c != '_' && c != '-' })
}

func (m *MultiTask) checkTask(name string) error {
	t := m.Tasks[name].TaskBase()
	switch {
	case !isTaskName(name):
		return t.Errorf("", "got the name %q, want only letters, digits, _ and -", name)
	case t.Name != "" && t.Name != name:
		return t.Errorf("name", "got %q, but its key names a task; leave it out", t.Name)
	case len(t.Input) == 0:
		return t.Errorf("input", "is required: each task has its own data")
	case slices.Contains(m.SharedLayers, name):
		return m.Errorf("shared_layers", "%q is the name of a task too, so their variables would mix; rename one", name)
	}
	return refuse(&t.Node, rootOnly, "is for the whole run; set it on the MultiTask")
}

// refuse returns an error for each of the paths whose value is not the default.
func refuse(node *registry.Node, paths []string, why string) error {
	var errs []error
	for _, path := range paths {
		place, err := node.Params().Find(path)
		if err != nil { // as within a train that is None
			continue
		}
		if value, _ := place.Get(); !params.Equal(value, place.Field().Default) {
			errs = append(errs, node.Errorf(path, "%s", why))
		}
	}
	return errors.Join(errs...)
}

// scheduler returns the scheduler in force, and the param that is to blame for it.
func (m *MultiTask) scheduler() (s Scheduler, field string) {
	if m.Schedule != nil {
		return m.Schedule, "task_schedule"
	}
	constant := &ConstantScheduler{Node: m.Node, Probs: m.Probs}
	if len(m.Probs) == 0 {
		constant.Probs = map[string]float64{}
		for name, t := range m.Tasks {
			if t.TaskBase().Train != nil {
				constant.Probs[name] = 1
			}
		}
	}
	return constant, "task_probs"
}

func (m *MultiTask) checkSchedule() error {
	switch {
	case m.Train == nil:
		return refuse(&m.Node, schedulePaths, "has no effect: train is None")
	case m.Schedule != nil && len(m.Probs) > 0:
		return m.Errorf("task_probs", "cannot be used with task_schedule; leave one of them out")
	}
	s, field := m.scheduler()
	mentions := s.mentions()
	if len(mentions) == 0 {
		return m.Errorf("tasks", "none of them trains; give each a train = Train(learner = ...)")
	}
	var errs []error
	if implied, ok := s.(*ConstantScheduler); ok && m.Schedule == nil {
		errs = append(errs, implied.Validate())
	}
	for _, at := range mentions {
		if t, ok := m.Tasks[at.task]; !ok {
			return at.node.Errorf(at.field, "there is no task %q%s", at.task, params.Hint(at.task, m.names()))
		} else if t.TaskBase().Train == nil {
			return at.node.Errorf(at.field, "the task %q cannot be given a step, since its train is None", at.task)
		}
	}
	for _, name := range m.names() {
		if m.Tasks[name].TaskBase().Train != nil && !slices.ContainsFunc(mentions, func(at mention) bool { return at.task == name }) {
			errs = append(errs, m.Errorf(field, "leaves out the task %q; add it, or set its train to None", name))
		}
	}
	return errors.Join(errs...)
}
