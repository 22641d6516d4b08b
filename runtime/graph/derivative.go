package graph

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// Identity returns x as a tensor of its own, at no cost. A derivative with
// respect to it counts its uses alone, and holds the other uses of x constant.
func (x Tensor) Identity() Tensor { return wrap(x.node().Identity()).with(x.axes()) }

// Gradients returns the gradient of the scalar y with respect to each of wrt,
// which may be any tensors. It is zeros for one that y does not depend on.
//
// Like every derivative, a gradient is a tensor as any other: it can be
// differentiated again, in either mode, and training differentiates through it.
func Gradients(y Tensor, wrt ...Tensor) []Tensor {
	if y.Size() != 1 {
		ir.Failf("cannot take the gradient of a tensor of shape %v; sum it to a scalar first", y)
	}
	return derivatives(ir.Gradients(y.node(), nodes(wrt)), wrt)
}

// VJP returns the vector-Jacobian product, by reverse mode: for each of wrt, the
// gradient of Σ outputs[i]·cotangents[i], with the cotangents held constant.
func VJP(outputs, cotangents, wrt []Tensor) []Tensor {
	return derivatives(ir.Cotangents(nodes(outputs), nodes(cotangents), nodes(wrt)), wrt)
}

// JVP returns the Jacobian-vector product, by forward mode: for each output, its
// derivative as the primals move along their tangents. That is zeros for an output
// that depends on none of them. It fails if a primal is listed twice, or if a
// tangent's shape is not its primal's.
func JVP(outputs, primals, tangents []Tensor) []Tensor {
	return derivatives(ir.Tangents(nodes(outputs), nodes(primals), nodes(tangents)), outputs)
}

// HVP returns the product of the Hessian of the scalar y with the tangents, in
// one part for each primal. It is the JVP of the gradient.
func HVP(y Tensor, primals, tangents []Tensor) []Tensor {
	return JVP(Gradients(y, primals...), primals, tangents)
}

// derivatives makes each result a tensor of its own, since equal ones may share a node.
func derivatives(results []*ir.Node, like []Tensor) []Tensor {
	tensors := make([]Tensor, len(like))
	for i, n := range ir.OrZeros(results, nodes(like)) {
		tensors[i] = wrap(n.Identity()).with(like[i].axes().values())
	}
	return tensors
}
