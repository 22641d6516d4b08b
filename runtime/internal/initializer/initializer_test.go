package initializer

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lingo/lingo/runtime/graph"
)

func TestDistributions(t *testing.T) {
	shape := []int{5, 5, 40, 80} // fan in 1000, fan out 2000
	for _, c := range []struct {
		init                   graph.Initializer
		mean, deviation, bound float64
	}{
		{&ConstantInit{Value: -3}, -3, 0, 3},
		{&UniformInit{Scale: 3}, 0, math.Sqrt(3), 3},
		{&GaussianInit{Scale: 2}, 0, 2, math.Inf(1)},
		{&TruncatedGaussianInit{Scale: 2}, 0, 2 * 0.8796, 4},
		{&XavierInit{Scale: 2}, 0, 2 * math.Sqrt(2.0/3000), 2 * math.Sqrt(6.0/3000)},
		{&KaimingInit{Scale: 2}, 0, 2 * math.Sqrt(2.0/1000), 2 * math.Sqrt(6.0/1000)},
	} {
		values := make([]float32, 5*5*40*80)
		c.init.Init(values, shape, rand.New(rand.NewPCG(1, 2)))
		var sum, squares, largest float64
		for _, v := range values {
			x := float64(v)
			sum, squares, largest = sum+x, squares+(x-c.mean)*(x-c.mean), max(largest, math.Abs(x))
		}
		mean, deviation := sum/float64(len(values)), math.Sqrt(squares/float64(len(values)))
		if math.Abs(mean-c.mean) > 0.01*c.deviation || math.Abs(deviation-c.deviation) > 0.01*c.deviation || largest > c.bound {
			t.Errorf("%T: got %g ± %g, up to %g; want %g ± %g, up to %g", c.init, mean, deviation, largest, c.mean, c.deviation, c.bound)
		}
	}
}
