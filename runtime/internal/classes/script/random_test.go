package script

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func TestDrawsHaveTheirDistributions(t *testing.T) {
	for formula, cdf := range map[string]func(x float64) float64{
		`scope.beta("n", [20000], 0.5, 0.5)`:                                               func(x float64) float64 { return math.Asin(math.Sqrt(x)) * 2 / math.Pi },
		`scope.beta("n", [200, 100], 2, 3)`:                                                func(x float64) float64 { return x * x * (6 - 8*x + 3*x*x) },
		`scope.beta("n", [20000], 0.1, 1)`:                                                 func(x float64) float64 { return math.Pow(x, 0.1) },
		`scope.beta("n", [20000], 1, 1e4)`:                                                 func(x float64) float64 { return 1 - math.Pow(1-x, 1e4) },
		`scope.integers("n", [20000], -2, 3)`:                                              func(x float64) float64 { return (x + 3) / 5 },
		`scope.bernoulli("n", [20000], 0.3)`:                                               func(x float64) float64 { return 0.7 + 0.3*x },
		`scope.permutation("n", 80000)[:20000]`:                                            func(x float64) float64 { return (x + 1) / 80000 },
		`scope.categorical("n", nn.log(nn.zeros([20000, 1]) + nn.constant([1, 3, 5, 0])))`: func(x float64) float64 { return (x + 1) * (x + 1) / 9 },
	} {
		_, draws := compute(t, formula)
		slices.Sort(draws)
		// By the bound of Dvoretzky, Kiefer and Wolfowitz, true draws stray this far once in a thousand times.
		const within = 0.014
		for i, x := range draws {
			if share := float64(i+1) / float64(len(draws)); (share == 1 || draws[i+1] != x) && !(math.Abs(share-cdf(x)) < within) {
				t.Errorf("%s: %g of the draws are at most %g, want %g", formula, share, x, cdf(x))
				break
			}
		}
	}
}

func TestAPermutationHasEachNumberOnce(t *testing.T) {
	_, got := compute(t, `nn.sort(scope.permutation("n", 9000))`)
	if _, want := compute(t, "nn.arange(9000)"); !slices.Equal(got, want) {
		t.Error("a number is missing")
	}
}

func TestARankDrawsWhatOneProcessDoes(t *testing.T) {
	for onRank, whole := range map[string]string{
		`scope.beta("n", [2, 3], 0.2, 2)`: `scope.beta("n", [6, 3], 0.2, 2)[4:]`,
		`scope.beta("n", [], 0.2, 2)`:     `scope.beta("n", [], 0.2, 2)`,
		`scope.integers("n", [2], 0, 99)`: `scope.integers("n", [6], 0, 99)[4:]`,
		`scope.permutation("n", 8)`:       `scope.permutation("n", 8)`,
	} {
		s := graph.Root(&ir.Graph{}, true)
		s.Replicate(graph.Replica{First: 4, Rows: 2})
		_, got := computeIn(t, s, onRank)
		if _, want := compute(t, whole); !slices.Equal(got, want) {
			t.Errorf("%s: %s", onRank, cmp.Diff(want, got))
		}
	}
}
