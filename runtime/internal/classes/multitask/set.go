package multitask

import (
	"hash/fnv"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/task"
)

// A Set is the tasks of an experiment, and how they take turns.
type Set struct {
	Root    *task.Base // has the settings of the run
	Members []Member   // sorted by name
	// OwnSteps means that a member's schedules do not count the steps of the others.
	OwnSteps bool
	// ForGPU means that steps are planned as suits a GPU. That changes only the order of sums.
	ForGPU bool

	multi     *MultiTask // nil if the root is the only member
	scheduler Scheduler
	names     []string
	key       uint64 // of the scheduler's chances
}

// A Member is one of a task set's tasks.
type Member struct {
	task.Task
	Name   string // empty if the task is the whole experiment
	Trains bool
}

// Of returns the task set of an experiment.
func Of(root task.Task) *Set {
	t := &Set{Root: root.TaskBase()}
	m, ok := root.(*MultiTask)
	if !ok {
		t.Members = []Member{{Task: root, Trains: t.Root.Train != nil}}
		return t
	}
	t.multi, t.names, t.OwnSteps = m, m.names(), m.TaskGlobalStep
	for _, name := range t.names {
		member := m.Tasks[name]
		t.Members = append(t.Members, Member{member, name, m.Train != nil && member.TaskBase().Train != nil})
	}
	t.scheduler, _ = m.scheduler()
	stream := fnv.New64a()
	stream.Write([]byte("task_schedule"))
	var seed uint64
	if m.RandomSeed != nil {
		seed = uint64(*m.RandomSeed)
	}
	t.key = ir.MixKey(stream.Sum64(), seed)
	return t
}

// Is reports whether Params are those of a MultiTask.
func Is(p *params.Params) bool {
	class, _ := registry.Lookup("MultiTask")
	return p.Class() == class
}

// Member returns the member of a name that the task set has.
func (t *Set) Member(name string) Member {
	return t.Members[slices.IndexFunc(t.Members, func(m Member) bool { return m.Name == name })]
}

// Pick returns the name of the member that makes the update after so many.
func (t *Set) Pick(step int) string {
	if t.multi == nil {
		return ""
	}
	const bits = 53 // of a float64
	chance := float64(ir.MixKey(t.key, uint64(step))>>(64-bits)) / (1 << bits)
	return t.scheduler.Pick(Turn{Step: step, Chance: chance, Tasks: t.names})
}

// Progress returns how far a run had come, for a step of the named member.
func (t *Set) Progress(run *checkpoint.State, name string) ir.Progress {
	own := run.Of(name)
	return ir.Progress{Step: run.Step, Epoch: own.Epoch, Task: name, Others: run.Step - own.Step, OwnSteps: t.OwnSteps}
}

// TrainingPaths returns the paths of the params that only a training step applies.
func (t *Set) TrainingPaths() []string {
	paths := []string{"train"}
	if t.multi == nil {
		return paths
	}
	for _, m := range t.Members {
		paths = append(paths, params.JoinPath(m.TaskBase().Path(), "train"))
	}
	return append(paths, schedulePaths...)
}
