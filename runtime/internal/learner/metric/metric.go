// Package metric has the metrics that are no mean over samples, and so are worked
// out over a whole split. Their formulas and defaults are those of scikit-learn and SciPy.
package metric

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func init() { registry.Family[Metric]("metric") }

// A Metric is an item of eval.metrics. Its other interfaces say what it is measured on.
type Metric interface {
	// MetricBase is provided by embedding [Base].
	MetricBase() *Base
	// MoreIsBetter tells early stopping, keep_best and sweeps which way to go.
	MoreIsBetter() bool
}

// Base holds the params that every metric has.
type Base struct {
	registry.Node
	Name string `param:"name" affects:"evaluation" doc:"What the metric is logged as."`
}

// MetricBase returns b, so that embedding a Base provides the method.
func (b *Base) MetricBase() *Base { return b }

// Validate checks that the name can be a field of the log.
func (b *Base) Validate() error {
	switch {
	case !params.IsIdentifier(b.Name):
		return b.Errorf("name", "got %q, want letters, digits and underscores", b.Name)
	case summary.Reserved(b.Name):
		return b.Errorf("name", "the log has a field named %q already; choose another name", b.Name)
	}
	return nil
}

// A Comparer is a metric that compares an output of the task with labels.
type Comparer interface {
	Metric
	// Compared is provided by embedding [Pair].
	Compared() *Pair
	// Plan returns the values [N K] that must be kept of an output [N C] until the
	// split has ended, and the function that scores them. N counts samples or tokens.
	Plan(s *graph.Scope, output, labels graph.Tensor) (graph.Tensor, Score)
}

// A Score works a metric out. It gets at least one row, and only finite numbers.
type Score func(Table) (float64, error)

// A Table has a row for each sample or token of a split.
type Table struct {
	Labels  []float64
	Columns [][]float64 // those that [Comparer.Plan] returned
}

// Pair holds the params of a [Comparer].
type Pair struct {
	Base
	Output *string `param:"output" affects:"evaluation" doc:"The task's output to measure. None is its prediction: of a declared task, the output named logits or prediction, or the only one."`
	Label  string  `param:"label" affects:"evaluation" doc:"The feature that has the right answers, or else an output of the task."`

	classNames func() (names []string, known bool)
}

// NameClasses says where to find the names of Label's classes, which are not known until an input is fitted.
func (p *Pair) NameClasses(find func() (names []string, known bool)) { p.classNames = find }

func named(name string) Pair { return Pair{Base: Base{Name: name}, Label: input.Labels} }

// Compared returns p, so that embedding a Pair provides the method.
func (p *Pair) Compared() *Pair { return p }

// MoreIsBetter implements Metric for all the comparers of this package.
func (*Pair) MoreIsBetter() bool { return true }
