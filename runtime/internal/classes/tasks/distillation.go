package tasks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/task"
)

// Distillation trains a student on a teacher's predictions, as in Hinton, Vinyals and Dean (2015).
type Distillation struct {
	task.Base    `doc:"Trains a student to predict what a teacher does. The loss mixes the student's own with the divergence of its softened predictions from the teacher's, or for quantities with their squared difference."`
	Teacher      task.Task        `param:"teacher,required" doc:"A Classifier, Regressor or LanguageModel without input or train. Its variables are prefixed by teacher."`
	Student      task.Task        `param:"student,required" doc:"A task like the teacher, with the same classes. Its variables are prefixed by student."`
	TeacherFrom  *task.WarmStart  `param:"teacher_from" affects:"start" doc:"The run that has the teacher's weights. Required, unless the teacher is pretrained or train_teacher is set."`
	TrainTeacher bool             `param:"train_teacher" affects:"optimizer" doc:"Trains the teacher too, on the labels alone. Otherwise it is frozen, and acts as in evaluation."`
	Temperature  float64          `param:"temperature" affects:"updates" min:"0.001" max:"1000" doc:"Divides both tasks' logits. The divergence is multiplied by its square, which keeps the gradients' scale."`
	LossWeight   learner.Schedule `param:"distillation_loss_weight" affects:"updates" doc:"The share of the divergence in the loss, from 0 to 1. The loss on the labels has the rest."`
}

func init() {
	registry.Register(Distillation{Temperature: 1, LossWeight: &learner.ConstantSchedule{}})
}

// The names of the two tasks' params and scopes.
const (
	teacherName = "teacher"
	studentName = "student"
)

const lossWeightParam = "distillation_loss_weight"

// Validate checks that the teacher has something to teach this student.
func (d *Distillation) Validate() error {
	if err := d.Base.Validate(); err != nil {
		return err
	}
	for _, child := range []task.Task{d.Teacher, d.Student} {
		if err := checkChild(child); err != nil {
			return err
		}
	}
	if s, ok := d.Student.(shaper); ok && s.shaped(labelRank(d)) {
		return d.Errorf("input", "has several labels or values for each sample, but a Distillation takes only one")
	}
	got, want := d.Teacher.InputLimits(), d.Student.InputLimits()
	if got.MixedLabels = want.MixedLabels; got != want {
		field := ""
		if _, ok := d.Teacher.(*Classifier); ok {
			field = "num_classes"
		}
		return d.Teacher.TaskBase().Errorf(field, "the teacher predicts %s, but the student predicts %s; give them the same classes", spellClasses(got), spellClasses(want))
	}
	if d.Student.InputLimits().Regression && d.Temperature != 1 {
		return d.Errorf("temperature", "has no effect on quantities, which are compared by squared error; leave it out")
	}
	if d.TeacherFrom == nil && d.Teacher.TaskBase().Pretrained == nil && !d.TrainTeacher {
		return d.Errorf(teacherName, "is frozen and untrained; load it with teacher_from = WarmStart(source = RUN), or set train_teacher")
	}
	return d.checkLossWeight()
}

// A shaper is a task whose targets may have any shape.
type shaper interface {
	// shaped reports whether labels with so many axes are more than one target for each sample.
	shaped(rank int) bool
}

func checkChild(child task.Task) error {
	if c, ok := child.(*Classifier); ok {
		if err := refuseClassWeights(c.Loss, "Distillation"); err != nil {
			return err
		}
	}
	if _, nested := child.(*Distillation); nested {
		return child.TaskBase().Errorf("", "got a Distillation, want a task with a loss of its own, such as its student")
	}
	return task.CheckHeld(child, "Distillation")
}

func spellClasses(limits input.Limits) string {
	if limits.Regression {
		return "quantities"
	}
	if limits.NumClasses == 0 {
		return "tokens"
	}
	if limits.SoftLabels || limits.MultiLabel {
		return fmt.Sprintf("a label for each of %d classes", limits.NumClasses)
	}
	return fmt.Sprintf("%d classes", limits.NumClasses)
}

// checkLossWeight samples the schedule, ever more thinly, up to the run's last step.
func (d *Distillation) checkLossWeight() error {
	end, least := math.MaxInt32, 1.0
	if d.Train != nil && d.Train.MaxSteps != nil {
		end = min(end, *d.Train.MaxSteps)
	}
	for step := 0; step < end; step += 1 + step/16 {
		var weight float64
		if err := ir.Catch(func() { weight = d.LossWeight.At(step, 0) }); err != nil {
			return err
		}
		if weight > 1 {
			return d.Errorf(lossWeightParam, "is %v at step %d, want at most 1", weight, step)
		}
		least = min(least, weight)
	}
	if _, constant := d.LossWeight.(*learner.ConstantSchedule); constant && least == 1 && d.TrainTeacher {
		return d.Errorf("train_teacher", "has no effect while %s is 1, which leaves the labels out; lower that", lossWeightParam)
	}
	return nil
}

// WarmStarts loads the teacher, every variable of which must be found.
func (d *Distillation) WarmStarts() []task.Load {
	if d.TeacherFrom == nil {
		return nil
	}
	return []task.Load{{From: d.TeacherFrom, Prefix: teacherName + "/", Complete: true}}
}

// Children implements task.Parent.
func (d *Distillation) Children() map[string]task.Task {
	return map[string]task.Task{teacherName: d.Teacher, studentName: d.Student}
}

// Generates implements task.Generator.
func (d *Distillation) Generates() bool { return task.Generates(d.Student) }

// NamesOutputs implements task.OutputNamer.
func (d *Distillation) NamesOutputs() bool { return task.NamesOutputs(d.Student) }

// InputLimits implements task.Task.
func (d *Distillation) InputLimits() input.Limits { return d.Student.InputLimits() }

// Forward implements task.Task.
func (d *Distillation) Forward(s *graph.Scope, batch task.Batch) task.Result {
	student := d.forwardChild(s, d.Student, studentName, batch, false)
	if s.Decoding() {
		return student
	}
	teacher := d.forwardChild(s, d.Teacher, teacherName, batch, !d.TrainTeacher)
	target, prediction := teacher.Prediction, student.Prediction
	if isCentered(teacher) && isCentered(student) {
		target, prediction = teacher.Outputs[0].Value, student.Outputs[0].Value
	}
	distilled := task.Metric{Sum: d.divergence(s, target, prediction, student.Weights), Weight: student.Loss.Weight}

	weight := s.Scheduled(func(step, epoch int) float64 { return min(d.LossWeight.At(step, epoch), 1) })
	rest := weight.Neg().Plus(1)
	terms := []term{{weight, []task.Metric{named("loss", distilled), named("distillation_loss", distilled)}}}
	onLabels := student.Objective
	if d.TrainTeacher {
		rest, onLabels = rest.Times(0.5), onLabels.Add(teacher.Objective)
		terms = append(terms, term{rest, []task.Metric{named("loss", teacher.Loss), named("teacher_groundtruth_loss", teacher.Loss)}})
	}
	own := []task.Metric{named("loss", student.Loss), named("student_groundtruth_loss", student.Loss)}
	metrics, err := combine(append([]term{{rest, append(own, student.Metrics...)}}, terms...)...)
	if err != nil {
		s.Fail(err)
	}
	// Both losses are divided by what the student's is, so that they have one scale.
	divisor := cmp.Or(student.ObjectiveWeight, student.Loss.Weight)
	return task.Result{
		Objective:       onLabels.Mul(rest).Add(distilled.Sum.Div(divisor).Mul(weight)),
		ObjectiveWeight: divisor,
		Prediction:      student.Prediction,
		Outputs:         student.Outputs,
		Weights:         student.Weights,
		Loss:            metrics[0],
		Metrics:         metrics[1:],
	}
}

func isCentered(r task.Result) bool {
	return len(r.Outputs) == 1 && r.Outputs[0].Name == task.CenteredOutput
}

func (d *Distillation) forwardChild(s *graph.Scope, child task.Task, name string, batch task.Batch, frozen bool) (result task.Result) {
	settings := s.Settings()
	settings.Frozen = settings.Frozen || frozen
	s.Within("", settings, func(s *graph.Scope) {
		child.TaskBase().Within(s, name, func(s *graph.Scope) {
			if r, ok := child.(*Regressor); ok { // It has no input of its own to ask for the labels' units.
				result = r.forwardScaled(s, batch, labelScale(&d.Base))
			} else {
				result = child.Forward(s, batch)
			}
		})
	})
	if result.Prediction == (graph.Tensor{}) {
		s.Fail(d.Errorf(name, "makes no prediction to compare; have it return an output named logits"))
	}
	return result
}

// divergence returns T²·KL(teacher ‖ student) at the temperature T, summed over
// all predictions but those of padding, by any weights that they have in the student's own loss.
// For quantities it is the squared error, in the units of that loss. The teacher gets no gradient from it.
func (d *Distillation) divergence(s *graph.Scope, teacher, student, weights graph.Tensor) graph.Tensor {
	if teacher.String() != student.String() {
		s.Fail(d.Errorf(teacherName, "predicts logits of shape %v, but the student's have %v; give them the same classes", teacher, student))
	}
	if d.Student.InputLimits().Regression || student.Rank() == 1 {
		miss := student.Sub(teacher.StopGradient())
		if _, ok := d.Student.(*Regressor); ok {
			miss = miss.Mul(miss.Vector(labelScale(&d.Base).reciprocals()))
		}
		return miss.Mul(miss).Sum()
	}
	target := logSoftmax(teacher.StopGradient().Times(1 / d.Temperature))
	each := target.Exp().Mul(target.Sub(logSoftmax(student.Times(1 / d.Temperature)))).Sum(-1)
	if each.Rank() == 2 {
		each = graph.Where(s.Sequence(each).Mask(each), each, s.Const(0))
	}
	if weights != (graph.Tensor{}) && slices.Equal(weights.Shape(), each.Shape()) {
		each = graph.Where(weights, each, s.Const(0)).Mul(weights)
	}
	return each.Sum().Times(d.Temperature * d.Temperature)
}

// logSoftmax works along the last axis.
func logSoftmax(x graph.Tensor) graph.Tensor {
	rows := x.Shape()
	rows[len(rows)-1] = 1
	x = x.Sub(x.StopGradient().Max(-1).Reshape(rows...))
	return x.Sub(x.Exp().Sum(-1).Log().Reshape(rows...))
}

func named(name string, m task.Metric) task.Metric {
	m.Name = name
	return m
}

// A term is a set of metrics, and how much it counts among others.
type term struct {
	factor  graph.Tensor
	metrics []task.Metric
}

// combine merges the terms' metrics, in the order of their first appearance. One
// that all terms have becomes their mean, by factor times weight. One that a single
// term has passes through, and any other is an error.
func combine(terms ...term) ([]task.Metric, error) {
	var combined []task.Metric
	for _, t := range terms {
		for _, m := range t.metrics {
			if slices.ContainsFunc(combined, metricNamed(m.Name)) {
				continue
			}
			mean, count := weightedMean(m, terms)
			if count == len(terms) {
				m = mean
			} else if count > 1 {
				return nil, fmt.Errorf("the metric %q is in %d of the %d losses that are combined, want one or all", m.Name, count, len(terms))
			}
			combined = append(combined, m)
		}
	}
	return combined, nil
}

// weightedMean adds up the terms' metrics of m's name, and counts them.
func weightedMean(m task.Metric, terms []term) (_ task.Metric, count int) {
	m.Sum, m.Weight = m.Sum.Const(0), m.Sum.Const(0)
	for _, t := range terms {
		if i := slices.IndexFunc(t.metrics, metricNamed(m.Name)); i >= 0 {
			m.Sum = m.Sum.Add(t.metrics[i].Sum.Mul(t.factor))
			m.Weight = m.Weight.Add(t.metrics[i].Weight.Mul(t.factor))
			count++
		}
	}
	return m, count
}

func metricNamed(name string) func(task.Metric) bool {
	return func(m task.Metric) bool { return m.Name == name }
}
