package pad

import (
	"fmt"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

const rows, dim, classes = minRows, 8, minClasses + 3

// head returns the loss of a projection, its predictions and its gradients, with the types of storage.
func head(g *graphtest.Graph, form ir.Form, biased bool, loss ir.CrossEntropy) (*ir.Graph, []*ir.Node) {
	x, w := g.Random(2, rows/2, dim), g.Random(dim, classes)
	if form == ir.ABt {
		w = g.Random(classes, dim)
	}
	wrt, logits := []*ir.Node{x, w}, ir.Apply(ir.MatMul{Form: form, Precision: ir.Bfloat16}, x, w)
	if biased {
		wrt = append(wrt, g.Random(classes))
		logits = ir.Add.Of(logits, wrt[2])
	}
	ids := make([]float32, rows)
	for i := range ids {
		ids[i] = float32(classes - 1 - 3*i)
	}
	logits = logits.Reshape(ir.Shape{rows, classes})
	losses := ir.Apply(loss, logits, g.Given(ids, rows))
	outputs, gradients := []*ir.Node{losses}, ir.Gradients(losses.ReduceTo(ir.Add, ir.Shape{1}).Reshape(nil), wrt)
	stored, copies := narrow.Activations(&g.Graph, narrow.Roots{Outputs: outputs, Gradients: gradients}, ir.F32)
	outputs = copies.Of(append(outputs, gradients...))
	return stored, append(outputs, ir.Apply(ir.ArgMax{}, copies[logits.ID]))
}

func TestPaddedLogitsGiveTheSame(t *testing.T) {
	for _, form := range []ir.Form{ir.AB, ir.ABt} {
		for _, biased := range []bool{false, true} {
			t.Run(fmt.Sprint(form, biased), func(t *testing.T) {
				var g graphtest.Graph
				stored, outputs := head(&g, form, biased, ir.CrossEntropy{})
				padded := plan.Compile(Logits(stored, outputs))
				graphtest.Expect(t, g.Run(t, padded), g.Run(t, plan.Compile(stored, outputs)), 1e-5)
				for _, l := range padded.Launches {
					for _, out := range l.Out {
						if out.Shape.Size() == rows*classes {
							t.Errorf("%s makes unpadded logits", l.Op.Name())
						}
					}
				}
			})
		}
	}
}

func TestSmoothedLogitsStay(t *testing.T) {
	stored, outputs := head(&graphtest.Graph{}, ir.AB, true, ir.CrossEntropy{Smoothing: 0.1})
	if got, _ := Logits(stored, outputs); got != stored {
		t.Error("logits were padded whose mean is part of the loss")
	}
}
