package script

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/layer"
)

// The tensors that a formula may use.
const operands = `
    x = nn.reshape(nn.arange(6), [2, 3])
    v = nn.arange(3) * 1.5 - 1
    image = nn.reshape(nn.arange(4), [1, 2, 2, 1])
    text = nn.reshape(nn.arange(4), [1, 2, 2])
`

// ofV applies f to the operand v.
func ofV(f func(float64) float64) []float64 { return []float64{f(-1), f(0.5), f(2)} }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

var partition = math.Exp(-1) + math.Exp(0.5) + math.Exp(2)

var formulas = []struct {
	formula, shape string
	want           []float64
}{
	{"x + v", "[2, 3]", []float64{-1, 1.5, 4, 2, 4.5, 7}},
	{"1 - 2 * -v / 4", "[3]", []float64{0.5, 1.25, 2}},
	{"1.0 / v - 1", "[3]", []float64{-2, 1, -0.5}},
	{"nn.abs(v)", "[3]", ofV(math.Abs)},
	{"nn.sign(v)", "[3]", []float64{-1, 1, 1}},
	{"nn.floor(v)", "[3]", ofV(math.Floor)},
	{"nn.exp(v)", "[3]", ofV(math.Exp)},
	{"nn.log(v)", "[3]", ofV(math.Log)},
	{"nn.sqrt(v)", "[3]", ofV(math.Sqrt)},
	{"nn.rsqrt(4)", "[]", []float64{0.5}},
	{"nn.sin(v)", "[3]", ofV(math.Sin)},
	{"nn.cos(v)", "[3]", ofV(math.Cos)},
	{"nn.tanh(v)", "[3]", ofV(math.Tanh)},
	{"nn.sigmoid(v)", "[3]", ofV(sigmoid)},
	{"nn.relu(v)", "[3]", []float64{0, 0.5, 2}},
	{"nn.gelu(v)", "[3]", ofV(func(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 })},
	{"nn.gelu_tanh(v)", "[3]", ofV(func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 })},
	{"nn.silu(v)", "[3]", ofV(func(x float64) float64 { return x * sigmoid(x) })},
	{"nn.pow(v, 3)", "[3]", []float64{-1, 0.125, 8}},
	{"nn.pow(4, v)", "[3]", []float64{0.25, 2, 16}},
	{"nn.maximum(v, 1)", "[3]", []float64{1, 1, 2}},
	{"nn.minimum(1, v)", "[3]", []float64{-1, 0.5, 1}},
	{"nn.less(v, 0.5)", "[3]", []float64{1, 0, 0}},
	{"nn.equal(v, 0.5)", "[3]", []float64{0, 1, 0}},
	{"nn.where(nn.greater(v, 0.5), v, 7)", "[3]", []float64{7, 7, 2}},
	{"nn.sum(x)", "[]", []float64{15}},
	{"nn.sum(x, axis = [0, -1], keepdims = True)", "[1, 1]", []float64{15}},
	{"nn.mean(x, -1, keepdims = True)", "[2, 1]", []float64{1, 4}},
	{"nn.max(x, axis = 0)", "[3]", []float64{3, 4, 5}},
	{"nn.min(x, axis = 1)", "[2]", []float64{0, 3}},
	{"nn.argmax(x * -v)", "[2]", []float64{0, 0}},
	{"nn.softmax(v)", "[3]", ofV(func(x float64) float64 { return math.Exp(x) / partition })},
	{"nn.softmax(x, axis = 0)", "[2, 3]", []float64{sigmoid(-3), sigmoid(-3), sigmoid(-3), sigmoid(3), sigmoid(3), sigmoid(3)}},
	{"nn.log_softmax(v)", "[3]", ofV(func(x float64) float64 { return x - math.Log(partition) })},
	{"nn.cross_entropy(v, 1)", "[]", []float64{math.Log(partition) - 0.5}},
	{"nn.constant(2) + nn.zeros([2])", "[2]", []float64{2, 2}},
	{"nn.one_hot(nn.arange(2) + 1, 3)", "[2, 3]", []float64{0, 1, 0, 0, 0, 1}},
	{"nn.reshape(x, (-1, 2))", "[3, 2]", []float64{0, 1, 2, 3, 4, 5}},
	{"nn.broadcast_to(v, x.shape)", "[2, 3]", []float64{-1, 0.5, 2, -1, 0.5, 2}},
	{"nn.transpose(x)", "[3, 2]", []float64{0, 3, 1, 4, 2, 5}},
	{"nn.transpose(text, [0, 2, 1])", "[1, 2, 2]", []float64{0, 2, 1, 3}},
	{"nn.concat([nn.slice(x, 1, -1), nn.slice(x, -1, 0, 1)], 1)", "[2, 2]", []float64{2, 0, 5, 3}},
	{"nn.gather(x, 1 - nn.arange(2))", "[2, 3]", []float64{3, 4, 5, 0, 1, 2}},
	{"x[1, -1] + x[0]", "[3]", []float64{5, 6, 7}},
	{"x[nn.arange(2), v[1:] * 2]", "[2]", []float64{1, math.NaN()}},
	{"nn.sort(nn.log(v))", "[3]", []float64{math.Log(0.5), math.Log(2), math.NaN()}},
	{"nn.log1p(v * 1e-9) * 1e9 + nn.expm1(v * 1e-9) * 1e9", "[3]", []float64{-2, 1, 4}},
	{"nn.softplus(v * 30) * nn.constant([math.exp(30), 1, 1])", "[3]", []float64{1, 15, 60}},
	{"nn.exp(nn.logsumexp(nn.log(0 * v)))", "[]", []float64{0}},
	{"scope.lengths(scope.sequence(x, nn.arange(2) + 1)[[1, 0, 1]][1:])", "[2]", []float64{1, 2}},
	{"nn.matmul(x, v)", "[2]", []float64{4.5, 9}},
	{"nn.matmul(x, x, transpose = True)", "[2, 2]", []float64{5, 14, 14, 50}},
	{"nn.matmul(text, text, transpose = True)", "[1, 2, 2]", []float64{1, 3, 3, 13}},
	{`nn.conv2d(image, nn.reshape(image, [2, 2, 1, 1]))`, "[1, 2, 2, 1]", []float64{14, 6, 3, 0}},
	{"nn.max_pool(image, 2)", "[1, 1, 1, 1]", []float64{3}},
	{`nn.avg_pool(image, 2, stride = 1, padding = "same")`, "[1, 2, 2, 1]", []float64{1.5, 1, 1.25, 0.75}},
	{"nn.layer_norm(v, epsilon = 2.5)", "[3]", []float64{-0.75, 0, 0.75}},
	{"nn.rms_norm(v, epsilon = 2.25)", "[3]", []float64{-0.5, 0.25, 1}},
	{"nn.attention(0 * text, text, text, 1, causal = True)", "[1, 2, 2]", []float64{0, 1, 1, 2}},
	{"nn.attention(text, text, text, 2, lengths = 1)", "[1, 2, 2]", []float64{0, 1, 0, 1}},
	{"nn.rotary(text, 1, nn.arange(2))", "[1, 2, 2]", []float64{0, 1, 2*math.Cos(1) - 3*math.Sin(1), 2*math.Sin(1) + 3*math.Cos(1)}},
	{"nn.gru(nn.zeros([1, 1, 3]) + 1, nn.zeros([1, 3]), nn.zeros([3]) + 2, nn.zeros([1, 1]))[1]", "[1, 1]", []float64{(1 - sigmoid(3)) * math.Tanh(1+2*sigmoid(3))}},
	{"nn.rotary(nn.reshape(x, [1, 1, 6]), 1, nn.ones([1]), base = 4, interleaved = True, dims = 4)", "[1, 1, 6]",
		[]float64{-math.Sin(1), math.Cos(1), 2*math.Cos(0.5) - 3*math.Sin(0.5), 2*math.Sin(0.5) + 3*math.Cos(0.5), 4, 5}},
	{"scope.distances(text)", "[1, 2, 2]", []float64{0, 1, -1, 0}},
	{"nn.lstm(nn.reshape(text, [1, 1, 4]), nn.zeros([1, 4]), nn.zeros([1, 1]), nn.zeros([1, 1]) + 1)[2]", "[1, 1]", []float64{sigmoid(1) + math.Tanh(2)/2}},
	{"nn.scan(lambda scope, total, x: (total + x, total + x), 0, x)[0]", "[2, 3]", []float64{0, 1, 3, 3, 7, 12}},
	{`nn.scan(lambda scope, total, x: (x, total + scope.scale("w", [])), 0, x)[1]`, "[]", []float64{3}},
	{"nn.jvp(lambda u: u * u, v, v + 1)[1]", "[3]", []float64{0, 1.5, 12}},
	{"nn.grad(lambda u: nn.sum(u * v + nn.stop_gradient(u)), v)", "[3]", []float64{-1, 0.5, 2}},
	{"nn.jvp(lambda w: nn.grad(lambda u: nn.sum(u * u * u), w), v, 1 + 0 * v)[1]", "[3]", []float64{-6, 3, 12}},
}

func TestFormulas(t *testing.T) {
	for _, c := range formulas {
		shape, got := compute(t, c.formula)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(1e-5, 1e-6), cmpopts.EquateNaNs()); diff != "" || shape != c.shape {
			t.Errorf("%s has shape %s, want %s (-want +got):\n%s", c.formula, shape, c.shape, diff)
		}
	}
}

func TestEachFunctionHasAFormula(t *testing.T) {
	all := operands + fmt.Sprint(formulas, twins)
	if missing := slices.DeleteFunc(nn.names(), func(name string) bool { return strings.Contains(all, "nn."+name+"(") }); len(missing) > 0 {
		t.Errorf("no formula calls %v", missing)
	}
}

func compute(t *testing.T, formula string) (shape string, values []float64) {
	t.Helper()
	return computeIn(t, graph.Root(&ir.Graph{}, true), formula)
}

func computeIn(t *testing.T, s *graph.Scope, formula string) (shape string, values []float64) {
	t.Helper()
	tk, err := load[*tasks.Classifier]("def _forward(p, scope, _):" + operands + "    return " + formula + classifier +
		"Mine = layer(doc = \"Mine.\", forward = _forward)\nexperiment = classifier(Mine())")
	if err != nil {
		t.Fatal(err)
	}
	var y graph.Tensor
	if err := ir.Catch(func() { y = layer.Call(s, tk.Layers[1], s.Const(0)) }); err != nil {
		t.Fatal(err)
	}
	session := device.NewSession(newDevice())
	defer session.Close()
	program, err := session.Load(plan.Compile(node(y).Graph(), []*ir.Node{node(y)}))
	if err != nil {
		t.Fatal(err)
	}
	out, err := program.Run(ir.Progress{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range out[0].Buffer.Read() {
		values = append(values, float64(v))
	}
	return y.String(), values
}
