package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/inspect/spectrum"
)

// softmaxHessian is that of softmax regression, with the bias as a last row of
// weights: the mean of x·xᵀ ⊗ (diag(p) - p·pᵀ).
func softmaxHessian(weights []float32, classes int, batches []*input.Batch) *mat.SymDense {
	h, width, samples := mat.NewSymDense(len(weights), nil), len(weights)/classes-1, 0
	for _, b := range batches {
		for pixels := range slices.Chunk(b.Features[0].Data, width) {
			x, p, total := append(slices.Clone(pixels), 1), make([]float64, classes), 0.0
			for i, w := range weights {
				p[i%classes] += float64(w * x[i/classes])
			}
			for c := range p {
				p[c] = math.Exp(p[c])
				total += p[c]
			}
			for i := range weights {
				for j := range i + 1 {
					covariance := -p[i%classes] * p[j%classes] / (total * total)
					if i%classes == j%classes {
						covariance += p[i%classes] / total
					}
					h.SetSym(i, j, h.At(i, j)+float64(x[i/classes]*x[j/classes])*covariance)
				}
			}
			samples++
		}
	}
	h.ScaleSym(1/float64(samples), h)
	return h
}

func TestSpectrumOfAKnownHessian(t *testing.T) {
	for suffix, sets := range map[string][]string{"": nil, "/ema": {"train.ema_decay=0.9"}} {
		tk := classifier(t, "Flatten(), Dropout()", sets...)
		e, batches := start(t, tk), []*input.Batch{randomBatch(tk, 6, 1), randomBatch(tk, 2, 2)}
		if _, err := e.Train(batches[0], Progress{}); err != nil {
			t.Fatal(err)
		}
		saved := snapshot(t, e)
		full := softmaxHessian(slices.Concat(saved["output/w"+suffix].Data, saved["output/b"+suffix].Data), 3, batches)
		var eigen mat.EigenSym
		eigen.Factorize(full, false)
		want := eigen.Values(nil)
		slices.Reverse(want)

		h := e.Hessian(Progress{})
		for _, b := range batches {
			if err := h.Add(b); err != nil {
				t.Fatal(err)
			}
		}
		m := spectrum.Matrix{Size: h.Size, Times: func(product, v []float32) error { return h.Times(t.Context(), product, v) }}
		random := rand.New(rand.NewPCG(1, 2))
		got, _, err := m.Largest(4, 40, random)
		if err != nil || len(got) != 4 {
			t.Fatal(got, err)
		}
		for i, g := range got {
			if !g.Converged || math.Abs(g.Value-want[i]) > 1e-4*want[0] {
				t.Errorf("%v: eigenvalue %d is %+v, want %v", sets, i, g, want[i])
			}
		}
		trace, standardError, err := m.Trace(400, random)
		if want := mat.Trace(full); err != nil || math.Abs(trace-want) > 4*standardError || standardError > 0.05*want {
			t.Errorf("%v: got the trace %v ± %v (%v), want %v", sets, trace, standardError, err, want)
		}
	}
}

func TestHessianCarriesNoState(t *testing.T) {
	tk := languageModel(t, "LSTM(units = 5)")
	h := start(t, tk).Hessian(Progress{})
	if err := h.Add(textBatch(tk, someTokens[:9], 1)); err != nil {
		t.Fatal(err)
	}
	v, products := slices.Repeat([]float32{1}, h.Size), [2][]float32{}
	for i := range products {
		products[i] = make([]float32, h.Size)
		if err := h.Times(t.Context(), products[i], v); err != nil {
			t.Fatal(err)
		}
	}
	if slices.Max(products[0]) == 0 || !slices.Equal(products[0], products[1]) {
		t.Errorf("got the products\n%v\n%v\nwant them equal, and not zero", products[0], products[1])
	}
}
