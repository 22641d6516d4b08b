package script

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// These are sequences [2 6 2]. The rows of padded have the lengths 2 and 5, and those of other 6 and 1.
const (
	unpadded = "nn.reshape(nn.arange(24), [2, 6, 2])"
	padded   = "scope.sequence(" + unpadded + ", lengths = 2 + 3 * nn.arange(2))"
	other    = "scope.sequence(" + unpadded + ", lengths = 6 - 5 * nn.arange(2))"
)

// ofSequences computes a formula in s, which is padded, and o, which is other.
func ofSequences(t *testing.T, formula string) []float64 {
	t.Helper()
	_, values := compute(t, fmt.Sprintf("(lambda s, o: %s)(%s, %s)", formula, padded, other))
	return values
}

func TestLengthsTravelWithATensor(t *testing.T) {
	const (
		prefixed = "nn.concat([nn.zeros([2, 1, 2]), s], 1)"
		scores   = "nn.where(nn.reshape(scope.mask(o), [2, 1, 1, 6]), nn.reshape(nn.matmul(s, o, transpose = True), [2, 1, 6, 6]), -1e9)"
	)
	valid := func(x string, size, stride int) string {
		return fmt.Sprintf(`nn.conv2d(nn.reshape(%[1]s, [2, %[1]s.shape[1], 1, 2]), nn.zeros([%d, 1, 2, 2]), stride = %d, padding = "valid")`, x, size, stride)
	}
	for formula, want := range map[string][]float64{
		unpadded:                             {6, 6},
		"s":                                  {2, 5},
		"o":                                  {6, 1},
		"s + " + unpadded:                    {2, 5},
		"nn.layer_norm(nn.matmul(s, x)) * 2": {2, 5},
		"nn.sum(s, axis = -1)":               {2, 5},
		"nn.concat([s, s], -1)":              {2, 5},
		"s + nn.mean(o, 1, keepdims = True)": {2, 5},

		"nn.reshape(nn.reshape(s, [12, 2]), s.shape)":                                                  {2, 5},
		"nn.reshape(nn.reshape(nn.reshape(s, [2, 12]), [24]), s.shape)":                                {2, 5},
		"nn.transpose(nn.reshape(nn.reshape(nn.transpose(s), [2, 12]), [2, 6, 2]))":                    {2, 5},
		"nn.scan(lambda scope, h, x: (h + x, h + x), 0, s)[0]":                                         {2, 5},
		"nn.concat([nn.slice(s, 1, i, i + 1) for i in range(6)], 1)":                                   {2, 5},
		"nn.concat([nn.reshape(nn.sum(nn.slice(s, 1, i, i + 1), 1), [2, 1, 2]) for i in range(6)], 1)": {2, 5},

		`s[":", ":-1"]`:   {1, 4},
		`s[":", "1:-2"]`:  {0, 2},
		`s[":", ":-1:2"]`: {1, 2},
		`nn.concat([nn.zeros([2, 1, 2]), s[":", ":-1"]], 1)`: {2, 5},
		`s[":", "1::2"]`:                           {1, 2},
		`s[":", "1:"][::-1]`:                       {4, 1},
		`s["...", [1, 0]]`:                         {2, 5},
		`nn.einsum("btd,de->bte", s, x)`:           {2, 5},
		`nn.einsum("btd,bsd->bts", s, o)`:          {2, 5},
		"nn.cumsum(s, 1) + nn.sort(s)":             {2, 5},
		"nn.pad(s, [(0, 0), (1, 0), (0, 1)])":      {3, 6},
		"nn.slice(s, 1, 0, 3)":                     {2, 3},
		"nn.slice(s, 1, 3)":                        {0, 2},
		"nn.slice(s, 1, 0, 5) - nn.slice(s, 1, 1)": {1, 4},
		prefixed:                                                        {3, 6},
		"nn.slice(" + prefixed + ", 1, 1)":                              {2, 5},
		"nn.slice(" + prefixed + ", 1, 0, 6)":                           {2, 5},
		"nn.reshape(s, [2, 3, 4])":                                      {1, 3},
		"nn.reshape(s, [2, 12, 1])":                                     {4, 10},
		"nn.max(nn.reshape(s, [2, 2, 3, 2]), 2)":                        {1, 2},
		"nn.concat([nn.zeros([2, 3, 4]), nn.reshape(s, [2, 3, 4])], 1)": {4, 6},
		"nn.conv2d(nn.reshape(s, [2, 6, 1, 2]), nn.zeros([3, 1, 2, 2]), stride = 2)":    {1, 3},
		"(lambda y: y + scope.sequence(y, positions = nn.arange(7)))(" + prefixed + ")": {3, 6},

		// Without padding, a window is real if all of it is. A causal convolution keeps the lengths.
		valid("s", 3, 1): {0, 3},
		valid("s", 2, 2): {1, 2},
		valid("nn.concat([nn.zeros([2, 2, 2]), s], 1)", 3, 1):                      {2, 5},
		valid("nn.concat([nn.zeros([2, 1, 2]), s, nn.zeros([2, 1, 2])], 1)", 3, 1): {2, 5},
		`nn.max_pool(nn.reshape(s, [2, 6, 2, 1]), 2, padding = "valid")`:           {1, 2},

		"nn.concat([nn.slice(s, 0, 0, 1), nn.slice(s, 0, 1)], 0)":     {2, 5},
		"nn.concat([nn.slice(s, 0, 1), nn.slice(s, 0, 0, 1)], 0)":     {5, 2},
		"s + nn.concat([nn.slice(s, 0, 1), nn.slice(s, 0, 0, 1)], 0)": {2, 5},

		"scope.attention(s, o, o, 1, causal = False)":                   {2, 5},
		"scope.attention(nn.zeros([2, 6, 2]), o, o, 1, causal = False)": {6, 6},
		"nn.matmul(nn.sum(nn.softmax(" + scores + "), 1), o)":           {2, 5},

		// A sum over time leaves no lengths, even if an axis of the same size takes its place.
		"nn.matmul(nn.softmax(nn.matmul(nn.zeros([2, 6, 2]), s, transpose = True)), s)": {6, 6},

		"scope.sequence(s, lengths = nn.arange(2) * 9 - 1)":   {0, 6},
		"scope.sequence(s, lengths = nn.log(-1))":             {0, 0},
		"s + scope.sequence(o, lengths = scope.lengths(s))":   {2, 5},
		"scope.sequence(nn.concat([s, o], 1), lengths = 7.5)": {7, 7},
	} {
		if diff := cmp.Diff(want, ofSequences(t, "scope.lengths("+formula+")")); diff != "" {
			t.Errorf("the lengths of %s (-want +got):\n%s", formula, diff)
		}
	}
}

func TestSequenceFormulas(t *testing.T) {
	sin, cos := math.Sincos(3)
	for formula, want := range map[string][]float64{
		"scope.mask(s)":      {1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0},
		"scope.positions(s)": {0, 1, 2, 3, 4, 5},
		"scope.positions(nn.tanh(scope.sequence(s, positions = 9 - nn.arange(6))) + s)": {9, 8, 7, 6, 5, 4},
		// Queries of zeros take the mean of the real values, whether or not the keys know the lengths.
		"scope.attention(nn.zeros([2, 1, 2]), s, s, 1, causal = False)":                                 {1, 2, 16, 17},
		"scope.attention(nn.zeros([2, 1, 2]), nn.zeros([2, 6, 2]), s, 1, causal = False)":               {1, 2, 16, 17},
		"scope.attention(nn.zeros([2, 1, 2]), nn.slice(s, 1, 3), nn.slice(s, 1, 3), 1, causal = False)": {0, 0, 19, 20},
		"nn.rotary(nn.slice(s, 1, 0, 1), 1, nn.reshape(3 * nn.arange(2), [2, 1]))":                      {0, 1, 12*cos - 13*sin, 12*sin + 13*cos},
	} {
		if diff := cmp.Diff(want, ofSequences(t, formula), cmpopts.EquateApprox(1e-5, 1e-6)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", formula, diff)
		}
	}
}
