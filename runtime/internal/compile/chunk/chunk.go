// Package chunk computes the logits of a large vocabulary, their loss and their
// gradients a chunk of rows at a time, so that a step never holds all of them.
package chunk

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// Limits says which logits are cut, and into how many chunks.
type Limits struct {
	Classes  int // logits of fewer classes stay whole
	Elements int // a chunk should have no more logits than this,
	Rows     int // but it has at least this many rows,
	Chunks   int // and there are no more chunks than this
	// Room, unless 0, overrules the last three where they would give a chunk more logits than this.
	Room int
}

// A Cut says what has become of a graph's logits.
type Cut struct {
	Chunks  int // the most of any logits, which is 1 if all stay whole
	Largest int // the most logits in a chunk, or 0 if all stay whole
}

// Default keeps a chunk to 128 MiB where it can. Each chunk reads all of the
// projection's matrix, so many small ones would be bound by memory traffic.
// Only tests change it, to cut small logits.
var Default = Limits{Classes: 4096, Elements: 1 << 25, Rows: 256, Chunks: 16}

// sumRatio is how many times larger a chunk must be than a gradient that is summed over
// the chunks. Each chunk makes a term of that size, which takes memory and traffic too.
const sumRatio = 4

// Logits returns a graph in which large logits exist only in chunks, and its outputs.
// Logits that something needs all at once stay whole.
func Logits(g *ir.Graph, outputs []*ir.Node, limits Limits) (_ *ir.Graph, _ []*ir.Node, cut Cut) {
	cut.Chunks = 1
	var pending []*ir.Node
	for _, n := range g.Nodes {
		if beginsSoftmax(n) && limits.count(n.Inputs[0].Shape, 0) > 1 {
			pending = append(pending, n.Inputs[0])
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if pending[0] == nil { // They were cut with other logits.
			continue
		}
		r := findRegion(g, outputs, pending[0])
		if r == nil {
			continue
		}
		count := limits.count(pending[0].Shape, r.largestSum())
		if count < 2 {
			continue
		}
		r, scaled := r.deferScales()
		if r == nil {
			continue
		}
		c := r.cut(count)
		g, outputs = c.to, c.outputs
		cut = Cut{max(cut.Chunks, len(c.bounds)-1), max(cut.Largest, c.bounds[1]*r.classes)}
		for i, n := range pending {
			if n != nil && scaled[n.ID] != nil {
				pending[i] = c.wholes[scaled[n.ID].ID]
			} else {
				pending[i] = nil
			}
		}
	}
	return g, outputs, cut
}

// beginsSoftmax reports whether n is a cross-entropy, or the maximum with which a softmax begins.
func beginsSoftmax(n *ir.Node) bool {
	switch op := n.Op.(type) {
	case ir.CrossEntropy:
		return true
	case ir.Reduce:
		return op.With == ir.Max && op.From == len(n.Shape)-1
	}
	return false
}

// count returns the number of chunks for logits, given the size of the largest sum over their rows.
func (l Limits) count(logits ir.Shape, sum int) int {
	if logits.Last() < l.Classes {
		return 1
	}
	size := logits.Size()
	count := min(ceilDiv(size, l.Elements), size/logits.Last()/l.Rows, size/max(sumRatio*sum, 1), l.Chunks)
	if l.Room > 0 {
		count = max(count, ceilDiv(size, l.Room))
	}
	return count
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
