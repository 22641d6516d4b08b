package gradcheck

import "math"

// Errors are shares of the derivative's norm.
const (
	reverseTolerance = 1e-3
	finiteTolerance  = 2e-3 // beyond the doubt
	littleDoubt      = 1e-2 // no other step is worth trying
	muchDoubt        = 0.25
	// A derivative below this share of the output is measured against that, for
	// one that should be zero is all rounding.
	leastSlope = 0.01
	epsilon    = 0x1p-23 // of float32
)

// steps are shares of the tensor's size. Kinks want a small one, and rounding a large one.
var steps = []float32{3e-3, 3e-4, 3e-2, 3e-5}

// A measurement has the errors at one step.
type measurement struct {
	reverse, finite float64
	// doubt is how far off the central difference may be. Curvature, kinks and
	// noise all part the slopes on its two sides, by twice what they add to it or more.
	doubt float64
	held  float64 // how much it changes if nothing is held
}

// measure returns the measurement with the least doubt. It is not defined if the layer's output is not.
func measure(run Runner, feeds map[string][]float32) (best measurement, defined bool, err error) {
	best.doubt = math.Inf(1)
	for _, step := range steps {
		feeds[feedStep] = []float32{step}
		out, err := run(feeds)
		if err != nil {
			return best, false, err
		}
		if m := compare(out, feeds[feedCotangent], float64(step)); m.doubt < best.doubt {
			best, defined = m, true
		}
		if best.doubt < littleDoubt {
			break
		}
	}
	return best, defined, nil
}

func compare(out [][]float32, cotangent []float32, step float64) measurement {
	var (
		value, central, forward, miss, gap, held norm
		mismatch                                 float64 // u·(J·v) - (Jᵀ·u)·v
	)
	for i := range out[outValue] {
		at := func(output int) float64 { return float64(out[output][i]) }
		up, down := (at(outAbove)-at(outValue))/step, (at(outValue)-at(outBelow))/step
		slope := (up + down) / 2
		value.add(at(outValue))
		central.add(slope)
		forward.add(at(outForward))
		miss.add(at(outForward) - slope)
		gap.add(up - down)
		if len(out) > outFreeBelow {
			held.add((at(outFreeAbove)-at(outFreeBelow))/(2*step) - slope)
		}
		mismatch += float64(cotangent[i]) * at(outForward)
	}
	for _, term := range out[outReverse] {
		mismatch -= float64(term)
	}
	scale := max(central.length(), leastSlope*value.length(), math.SmallestNonzeroFloat32)
	if forward.length() > scale && isFinite(forward.length()) {
		scale = forward.length()
	}
	return measurement{
		reverse: math.Abs(mismatch) / scale,
		finite:  miss.length() / scale,
		doubt:   (gap.length() + epsilon*value.length()/step) / scale,
		held:    held.length() / scale,
	}
}

// judge gives the result for the tensor of that name.
func (m measurement) judge(name string) Result {
	r := Result{Reverse: m.reverse, Finite: m.finite, Allowed: finiteTolerance + m.doubt, Verdict: Wrong}
	switch {
	case !isFinite(m.reverse + m.finite):
		r.Reverse, r.Finite, r.Note = 1, 1, "the derivative for "+name+" is not finite"
	case m.reverse > reverseTolerance:
		r.Note = "reverse mode differs from forward mode for " + name
	case m.finite > r.Allowed:
		r.Note = "both modes differ from finite differences for " + name
	case m.doubt > muchDoubt:
		r.Verdict, r.Note = Unsure, "too rough in "+name+" for finite differences"
	case m.held > r.Allowed:
		r.Verdict, r.Note = Meant, "stop_gradient or rounding shapes the derivative for "+name
	default:
		r.Verdict = Agree
	}
	return r
}

// A norm gathers the elements of a vector.
type norm struct{ squares float64 }

func (n *norm) add(x float64)   { n.squares += x * x }
func (n *norm) length() float64 { return math.Sqrt(n.squares) }

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
