package augment

import (
	"image"
	"math"

	"github.com/lingo/lingo/registry"
)

// Dice returns a number that is uniform on [0, 1). All else is worked out from such numbers
// here, since a resumed run must draw the same with any release of Go.
type Dice func() float64

func (d Dice) between(low, high float64) float64 { return low + (high-low)*d() }

func (d Dice) below(n int) int { return int(d() * float64(n)) }

func (d Dice) normal() float64 {
	return math.Sqrt(-2*math.Log(1-d())) * math.Cos(2*math.Pi*d())
}

// place returns a box of a size, anywhere within bounds.
func (d Dice) place(size image.Point, bounds image.Rectangle) image.Rectangle {
	corner := image.Pt(d.below(bounds.Dx()-size.X+1), d.below(bounds.Dy()-size.Y+1))
	return image.Rectangle{Max: size}.Add(bounds.Min.Add(corner))
}

// sizeTries is how often a size is drawn, until one fits.
const sizeTries = 10

// sides returns those of a box with a uniform share of an area, and a log-uniform ratio of the first to the second.
func (d Dice) sides(area int, scale, ratio []float64) (first, second int) {
	own := float64(area) * d.between(scale[0], scale[1])
	aspect := math.Exp(d.between(math.Log(ratio[0]), math.Log(ratio[1])))
	return round(math.Sqrt(own * aspect)), round(math.Sqrt(own / aspect))
}

// round is Python's, for a length that may be far beyond any image's.
func round(x float64) int { return int(math.RoundToEven(min(x, math.MaxInt32))) }

func checkRange(n *registry.Node, field string, bounds []float64) error {
	if bounds[0] > bounds[1] {
		return n.Errorf(field, "got [%v, %v], want the smaller first", bounds[0], bounds[1])
	}
	return nil
}
