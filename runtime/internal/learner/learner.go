// Package learner turns a loss into updates: gradients, regularisation,
// clipping, a schedule and an optimizer, all as part of the graph.
package learner

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/ir"
)

// Scope is the name of the scope that holds a learner's work and state.
const Scope = "optimizer"

// Learner minimises a task's loss.
type Learner struct {
	registry.Node  `doc:"Minimises the loss: adds the penalties to the gradients, clips them, and hands them to the optimizer."`
	LearningRate   float64   `param:"learning_rate,required" min:"0" doc:"The step size, before the schedule."`
	Schedule       Schedule  `param:"lr_schedule" doc:"Multiplies the learning rate at each step."`
	Optimizer      Optimizer `param:"optimizer" doc:"Turns gradients into updates."`
	L1             float64   `param:"l1_regularizer_weight" min:"0" doc:"Adds this times sign(w) to each gradient. The logged loss leaves the penalty out."`
	L2             float64   `param:"l2_regularizer_weight" min:"0" doc:"Adds this times w to each gradient. The logged loss leaves the penalty out."`
	ClipNorm       float64   `param:"clip_gradient_norm_to_value" min:"0" doc:"Scales the gradients down so that their joint norm is at most this. 0 is off."`
	ClipSingleNorm float64   `param:"clip_gradient_single_norm_to_value" min:"0" doc:"Scales each variable's gradient down so that its norm is at most this. 0 is off."`
}

func init() { registry.Register(Learner{Schedule: &ConstantSchedule{}, Optimizer: &Adam{}}) }

// Validate refuses settings that contradict each other.
func (l *Learner) Validate() error {
	if l.ClipNorm > 0 && l.ClipSingleNorm > 0 {
		return l.Errorf("clip_gradient_single_norm_to_value", "cannot be used with clip_gradient_norm_to_value; set one of them to 0")
	}
	return nil
}

// Rate returns the learning rate after that many steps and whole epochs.
func (l *Learner) Rate(step, epoch int) float64 { return l.LearningRate * l.Schedule.At(step, epoch) }

// Regularizes reports whether L1, L2 or weight decay is on.
func (l *Learner) Regularizes() bool {
	rule := l.Optimizer
	if a, ok := rule.(*Accumulator); ok {
		rule = a.Inner
	}
	adamW, ok := rule.(*AdamW)
	return l.L1 > 0 || l.L2 > 0 || ok && adamW.WeightDecay > 0
}

// A Param is a trainable variable and its gradient.
type Param struct {
	Value, Grad graph.Tensor
	Path        string
	Regularized bool
}

// Minimize adds one update to the graph. It returns the norm of the gradients
// before clipping, and whether that and the loss were finite. If they were not,
// running the graph changes no variable.
func (l *Learner) Minimize(s *graph.Scope, loss graph.Tensor) (gradNorm, finite graph.Tensor) {
	params := gradients(loss)
	if len(params) == 0 {
		s.Fail(l.Errorf("", "the loss depends on no trainable variable"))
	}
	s.Within(Scope, s.Settings(), func(s *graph.Scope) {
		squares, total := make([]graph.Tensor, len(params)), s.Const(0)
		for i := range params {
			params[i].Grad = l.penalized(params[i])
			squares[i] = params[i].Grad.SumSquares()
		}
		for _, square := range squares {
			total = total.Add(square)
		}
		gradNorm = total.Sqrt()
		finite = tensor(ir.Apply(ir.RequireFinite{}, node(loss), node(gradNorm)))

		jointFactor := clipFactor(gradNorm, l.ClipNorm)
		update := l.Optimizer.Updater(s, Pace{rate: s.Scheduled(l.Rate), period: 1})
		for i, p := range params {
			switch {
			case l.ClipNorm > 0:
				p.Grad = p.Grad.Mul(jointFactor)
			case l.ClipSingleNorm > 0:
				p.Grad = p.Grad.Mul(clipFactor(squares[i].Sqrt(), l.ClipSingleNorm))
			}
			s.Within(p.Path, s.Settings(), func(s *graph.Scope) { s.Update(p.Value, update(s, p)) })
		}
	})
	return gradNorm, finite
}

func (l *Learner) penalized(p Param) graph.Tensor {
	grad := p.Grad
	if p.Regularized && l.L2 > 0 {
		grad = grad.Add(p.Value.Times(l.L2))
	}
	if p.Regularized && l.L1 > 0 {
		grad = grad.Add(p.Value.Sign().Times(l.L1))
	}
	return grad
}

func clipFactor(norm graph.Tensor, limit float64) graph.Tensor {
	return norm.Const(limit).Div(norm.Maximum(norm.Const(limit)))
}

// gradients returns the trainable variables that the loss reaches.
func gradients(loss graph.Tensor) (params []Param) {
	var trainable []*ir.Node
	for _, n := range node(loss).Graph().Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable {
			trainable = append(trainable, n)
		}
	}
	for i, grad := range ir.Gradients(node(loss), trainable) {
		if grad != nil {
			v := trainable[i].Op.(*ir.Variable)
			params = append(params, Param{tensor(trainable[i]), tensor(grad), v.Path, v.Regularized})
		}
	}
	return params
}

func node(t graph.Tensor) *ir.Node   { return ir.Value(t).Node() }
func tensor(n *ir.Node) graph.Tensor { return graph.Tensor(ir.ValueOf(n)) }
