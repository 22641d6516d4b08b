package metric

import (
	"maps"
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func init() {
	registry.Register(F1{Averaged{Decision: Decision{Pair: named("f1")}}})
	registry.Register(Precision{Averaged{Decision: Decision{Pair: named("precision")}}})
	registry.Register(Recall{Averaged{Decision: Decision{Pair: named("recall")}}})
	registry.Register(IoU{Averaged{Decision: Decision{Pair: named("iou")}}})
	registry.Register(Matthews{Decision{Pair: named("matthews")}})
}

// Decision holds the params of a metric that reads an output as one class for each label.
type Decision struct {
	Pair
	Threshold *float64 `param:"threshold" affects:"evaluation" doc:"For an output of one number: above this, the class is 1, and otherwise 0. With None, that number is the class itself."`
}

// decide returns the predicted classes [N 1], and how many there can be, or 0 if that is not known.
func (d *Decision) decide(s *graph.Scope, output graph.Tensor) (predicted graph.Tensor, classes int) {
	switch width := output.Dim(1); {
	case width > 1 && d.Threshold != nil:
		s.Fail(d.Errorf("threshold", "is for an output of one number, but this one has a score for each class, of which the highest wins"))
	case width > 1:
		return output.ArgMax().Reshape(output.Dim(0), 1), width
	case d.Threshold != nil:
		return output.Greater(s.Const(*d.Threshold)), 2
	}
	return output, 0
}

// checkClasses returns an error unless each of the values is a class. If classes is 0, any number of them will do.
func (p *Pair) checkClasses(field string, values []float64, classes int, advice string) error {
	if classes == 0 {
		classes = ir.MaxID
	}
	for _, v := range values {
		if v < 0 || v >= float64(classes) || v != math.Trunc(v) {
			return p.Errorf(field, "got %v, want a class: a whole number from 0 and below %d%s", float32(v), classes, advice)
		}
	}
	return nil
}

// A tally counts the rows that have one class as their label, as their prediction, and as both.
type tally struct{ actual, predicted, correct float64 }

// tallies returns one for each class that occurs.
func (d *Decision) tallies(t Table, classes int) (map[int]tally, error) {
	if err := d.checkClasses("label", t.Labels, classes, ""); err != nil {
		return nil, err
	}
	if err := d.checkClasses("output", t.Columns[0], classes, "; if the output is a score, set threshold"); err != nil {
		return nil, err
	}
	all := map[int]tally{}
	add := func(class float64, more tally) { all[int(class)] = all[int(class)].plus(more) }
	for i, predicted := range t.Columns[0] {
		if label := t.Labels[i]; label == predicted {
			add(label, tally{1, 1, 1})
		} else {
			add(label, tally{actual: 1})
			add(predicted, tally{predicted: 1})
		}
	}
	return all, nil
}

func (t tally) plus(u tally) tally {
	return tally{t.actual + u.actual, t.predicted + u.predicted, t.correct + u.correct}
}

// inOrder returns the tallies by class, so that sums over them always round alike.
func inOrder(tallies map[int]tally) (all []tally) {
	for _, class := range slices.Sorted(maps.Keys(tallies)) {
		all = append(all, tallies[class])
	}
	return all
}

// ratio is a / b, or 0 where scikit-learn's zero_division applies.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// The ways to average over classes.
const (
	binary   = "binary"
	macro    = "macro"
	micro    = "micro"
	weighted = "weighted"
)

// Averaged holds the params of a metric that each class has a value of.
type Averaged struct {
	Decision
	Average  *string              `param:"average" affects:"evaluation" choices:"binary,macro,micro,weighted" doc:"binary measures the positive class; macro takes the mean over the classes that occur, and weighted does so by their labels' counts; micro pools all. None is binary for two classes, and macro for more."`
	Positive registry.IntOrString `param:"positive" affects:"evaluation" min:"0" doc:"The class that binary measures against the rest, by its name or its number. None is 1."`
}

// Validate refuses a positive class that nothing would read.
func (a *Averaged) Validate() error {
	if a.Positive != nil && a.Average != nil && *a.Average != binary {
		return a.Errorf("positive", "has no effect, since average is %q; leave one of them out", *a.Average)
	}
	return a.Base.Validate()
}

// positiveAmong returns the class that a param names, or 1 for None.
func (p *Pair) positiveAmong(s *graph.Scope, positive registry.IntOrString, classes int) (class int) {
	switch positive := positive.(type) {
	case params.Int:
		class = int(positive)
	case params.String:
		names, known := p.classNames()
		switch class = slices.Index(names, string(positive)); {
		case names == nil && !known: // They are yet to be fitted, so the graph is only checked.
			return 0
		case names == nil:
			s.Fail(p.Errorf("positive", "got %q, but the classes of %q have no names; give the input its classes, or write a number", string(positive), p.Label))
		case class < 0:
			s.Fail(p.Errorf("positive", "got %q, want one of the classes%s", string(positive), params.Hint(string(positive), names)))
		}
	default:
		return 1
	}
	if classes > 0 && class >= classes {
		s.Fail(p.Errorf("positive", "got %d, but the output has %d classes, which count from 0", class, classes))
	}
	return class
}

func (a *Averaged) plan(s *graph.Scope, output graph.Tensor, of func(tally) float64) (graph.Tensor, Score) {
	predicted, classes := a.decide(s, output)
	average, positive := macro, a.positiveAmong(s, a.Positive, classes)
	switch {
	case a.Average != nil:
		average = *a.Average
	case classes == 2 || a.Positive != nil:
		average = binary
	case classes == 0:
		s.Fail(a.Errorf("", "the output has one number for each label; set threshold if that is a score, or average if it is a class"))
	}
	return predicted, func(t Table) (float64, error) {
		tallies, err := a.tallies(t, classes)
		var all tally
		var sum, weightedSum float64
		for _, class := range inOrder(tallies) {
			all, sum, weightedSum = all.plus(class), sum+of(class), weightedSum+of(class)*class.actual
		}
		return map[string]float64{
			binary: of(tallies[positive]), micro: of(all), macro: sum / float64(len(tallies)), weighted: weightedSum / all.actual,
		}[average], err
	}
}

// F1 is scikit-learn's f1_score.
type F1 struct {
	Averaged `doc:"The harmonic mean of precision and recall."`
}

// Plan implements Comparer.
func (f *F1) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return f.plan(s, output, func(t tally) float64 { return ratio(2*t.correct, t.actual+t.predicted) })
}

// Precision is scikit-learn's precision_score.
type Precision struct {
	Averaged `doc:"The share of a class's predictions that are right, or 0 if there are none."`
}

// Plan implements Comparer.
func (p *Precision) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return p.plan(s, output, func(t tally) float64 { return ratio(t.correct, t.predicted) })
}

// Recall is scikit-learn's recall_score.
type Recall struct {
	Averaged `doc:"The share of a class's labels that are found, or 0 if there are none."`
}

// Plan implements Comparer.
func (r *Recall) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return r.plan(s, output, func(t tally) float64 { return ratio(t.correct, t.actual) })
}

// IoU is scikit-learn's jaccard_score.
type IoU struct {
	Averaged `doc:"The intersection of a class's predictions and labels over their union. Its macro average is the mean IoU of segmentation."`
}

// Plan implements Comparer.
func (u *IoU) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return u.plan(s, output, func(t tally) float64 { return ratio(t.correct, t.actual+t.predicted-t.correct) })
}

// Matthews is scikit-learn's matthews_corrcoef.
type Matthews struct {
	Decision `doc:"Matthews' correlation between the predicted classes and the labels, for any number of classes."`
}

// Plan implements Comparer.
func (m *Matthews) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	predicted, classes := m.decide(s, output)
	return predicted, func(t Table) (float64, error) {
		tallies, err := m.tallies(t, classes)
		n := float64(len(t.Labels))
		covariance, ofLabels, ofPredictions := 0.0, n*n, n*n
		for _, class := range inOrder(tallies) {
			covariance += class.correct*n - class.actual*class.predicted
			ofLabels -= class.actual * class.actual
			ofPredictions -= class.predicted * class.predicted
		}
		return ratio(covariance, math.Sqrt(ofLabels*ofPredictions)), err
	}
}
