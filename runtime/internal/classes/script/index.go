package script

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var picking = table{
	{"take_along_axis", "x, ids, axis = -1", "From each line of x along an axis, the elements that the same line of ids names. It is PyTorch's gather.", func(c *call) starlark.Value {
		axis := c.int("axis")
		return c.wrap(c.along(c.tensor("x"), axis).TakeAlong(axis, c.tensor("ids")))
	}},
	{"argsort", "x, axis = -1, descending = False", "The indices that sort x along an axis. Equal elements stay in their order.", func(c *call) starlark.Value {
		_, ids := c.sorted(c.bool("descending"), c.tensor("x").Dim(c.int("axis")))
		return c.wrap(ids)
	}},
	{"sort", "x, axis = -1, descending = False", "x sorted along an axis. NaN is larger than every number.", func(c *call) starlark.Value {
		values, _ := c.sorted(c.bool("descending"), c.tensor("x").Dim(c.int("axis")))
		return c.wrap(values)
	}},
	{"top_k", "x, k, axis = -1", "The k largest elements along an axis, the largest first, and their indices, as a pair.", func(c *call) starlark.Value {
		values, ids := c.sorted(true, c.count("k"))
		return starlark.Tuple{c.wrap(values), c.wrap(ids)}
	}},
}

// sorted sorts the argument x along the argument axis.
func (c *call) sorted(descending bool, keep int) (values, ids graph.Tensor) {
	axis := c.int("axis")
	x := c.along(c.tensor("x"), axis)
	ids = x.ArgSort(axis, descending, keep)
	return x.TakeAlong(axis, ids), ids
}

// Get is x[key], by NumPy's rules. Starlark's grammar allows a slice only where it
// is the whole key, so beside other indices it is a string: x[":", "1:"].
func (v tensor) Get(key starlark.Value) (starlark.Value, bool, error) {
	c := &call{trace: v.trace, name: "indexing"}
	y, err := c.attempt(func() starlark.Value {
		keys, several := key.(starlark.Tuple)
		if !several {
			keys = starlark.Tuple{key}
		}
		return c.wrap(c.index(v.x, keys))
	})
	return y, err == nil, err
}

func (v tensor) Index(i int) starlark.Value {
	y, _, err := v.Get(starlark.MakeInt(i))
	return v.orAbort(y, err)
}

// Slice is x[start:end:step], with the bounds already within the first axis.
func (v tensor) Slice(start, end, step int) starlark.Value {
	c := &call{trace: v.trace, name: "indexing"}
	return v.orAbort(c.attempt(func() starlark.Value {
		return c.wrap(c.stride(c.along(v.x, 0), 0, span{start: start, end: end, step: step}))
	}))
}

func (v tensor) orAbort(y starlark.Value, err error) starlark.Value {
	if err != nil {
		v.trace.abort(err.Error())
		return v
	}
	return y
}

// Len is the size of the first axis, as in NumPy, and 0 for a scalar.
func (v tensor) Len() int { return append(v.trace.shown(v.x), 0)[0] }

const ellipsis = starlark.String("...")

// A pick is an axis that ids index.
type pick struct {
	axis int
	ids  graph.Tensor
}

func (c *call) index(x graph.Tensor, keys []starlark.Value) graph.Tensor {
	unnamed := c.unnamedAxes(x, keys)
	// Beside a tensor or a list, NumPy takes an int as ids too, which bears on where their axes go.
	byIDs := slices.ContainsFunc(keys, func(key starlark.Value) bool { _, ok := key.(tensor); return ok || isList(key) })
	var picks []pick
	axis := 0
	for _, key := range keys {
		text, isString := key.(starlark.String)
		_, isInt := key.(starlark.Int)
		switch {
		case key == starlark.None:
			x = unsqueeze(x, axis)
		case text == ellipsis:
			axis += unnamed - 1
		case text == ":":
		case isString:
			x = c.stride(c.along(x, axis), axis, c.bounds(string(text), x.Dim(axis)))
		case isInt && !byIDs:
			number, _ := starlark.AsFloat(key)
			i := c.position(number, x.Dim(axis))
			x = squeeze(c.along(x, axis).Slice(axis, i, i+1), axis)
			axis--
		default:
			x, picks = c.along(x, axis), append(picks, pick{axis, c.ids(key, x.Dim(axis))})
		}
		axis++
	}
	return takeAll(x, picks)
}

// unnamedAxes returns how many axes "..." stands for.
func (c *call) unnamedAxes(x graph.Tensor, keys []starlark.Value) int {
	n, ellipses := x.Rank(), 0
	for _, key := range keys {
		if text, _ := key.(starlark.String); text == ellipsis {
			ellipses++
		} else if key != starlark.None {
			n--
		}
	}
	switch {
	case n < 0 || len(keys) > x.Rank()+maxRank:
		c.failf("got too many indices for a tensor of shape %v", x)
	case ellipses > 1:
		c.failf(`got "..." twice, want it once at most`)
	}
	return n
}

// A span is the positions from start, by steps, and short of end.
type span struct {
	start, end, step int
	trims            bool // only its end counts from the end, which in a padded sequence is each row's own
}

// bounds reads "start:stop:step" as Python would for an axis of n.
func (c *call) bounds(text string, n int) span {
	parts := append(strings.Split(text, ":"), "")
	const want = `got the index %q, want "..." or a slice of ints, such as ":", "1:-1" or "::2"`
	if len(parts) < 3 || len(parts) > 4 {
		c.failf(want, text)
	}
	read := func(part string, omitted int) int {
		if part = strings.TrimSpace(part); part == "" {
			return omitted
		}
		i, err := strconv.ParseInt(part, 10, 32)
		if err != nil {
			c.failf(want, text)
		}
		return int(i)
	}
	within := func(i, lowest int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, lowest), lowest+n)
	}
	step := read(parts[2], 1)
	switch {
	case step > 0:
		start, end := read(parts[0], 0), read(parts[1], n)
		return span{within(start, 0), within(end, 0), step, start >= 0 && end < 0}
	case step == 0:
		c.failf("got the slice %q, whose step is 0", text)
	}
	return span{within(read(parts[0], n), -1), within(read(parts[1], -n-1), -1), step, false}
}

// stride returns a span of the positions along an axis.
func (c *call) stride(x graph.Tensor, axis int, s span) graph.Tensor {
	start, end, step := s.start, s.end, s.step
	if (end-start)*step <= 0 {
		c.failf("the slice holds no position of axis %d of shape %v, and a tensor cannot be empty", axis, x)
	}
	// Only Take brings the lengths of a sequence's rows along.
	if step > 0 && (x.Role(axis) != graph.BatchAxis || !x.Source().Padded()) {
		if s.trims {
			x = x.Trim(axis, start, x.Dim(axis)-end)
		} else {
			x = x.Slice(axis, start, end)
		}
		if step > 1 {
			x = x.Stride(axis, step)
		}
		return x
	}
	n := (max(end-start, start-end)-1)/max(step, -step) + 1
	return x.Take(axis, x.Iota(n).Times(float64(step)).Plus(float64(start)))
}

// position checks an index into n positions, where a negative one counts from the end.
func (c *call) position(i float64, n int) int {
	if i != float64(int(i)) || i < float64(-n) || i >= float64(n) {
		c.failf("got the index %v for an axis of %d, want an int from %d to %d", i, n, -n, n-1)
	}
	return (int(i) + n) % n
}

// ids converts an index into n positions, and makes negative ones count from the end.
func (c *call) ids(key starlark.Value, n int) graph.Tensor {
	if _, isInt := key.(starlark.Int); isInt || isList(key) {
		values, shape := c.numbers(key)
		for i, v := range values {
			values[i] = float32(c.position(float64(v), n))
		}
		return c.input.Literal(values, shape...)
	}
	if _, ok := key.(tensor); !ok {
		c.failf(`got %s as an index, want an int, a slice such as "1:", "...", None, a list or a tensor`, spell(key))
	}
	ids := c.operand(key)
	if op := node(ids).Op; op == ir.Greater || op == ir.Equal {
		c.failf("got a mask as an index, but a tensor's shape cannot depend on values; write nn.where(mask, x, 0), or multiply by the mask")
	}
	if _, counts := node(ids).Op.(ir.Iota); counts { // None is negative, and n may be the batch, which ONNX leaves free.
		return ids
	}
	return graph.Where(ids.Const(0).Greater(ids), ids.Plus(float64(n)), ids)
}

// takeAll indexes several axes at once, by ids that broadcast together. The axes of the ids take
// the place of the picked ones if those are adjacent, and otherwise come first.
func takeAll(x graph.Tensor, picks []pick) graph.Tensor {
	if len(picks) == 0 {
		return x
	}
	first, ids := picks[0].axis, picks[0].ids
	for _, p := range picks[1:] {
		n := float64(x.Dim(p.axis))
		inRange := atLeast(p.ids, x.Const(0)).Mul(x.Const(n).Greater(p.ids))
		ids = graph.Where(inRange, ids.Floor().Times(n).Add(p.ids), x.Const(-1))
	}
	if picks[len(picks)-1].axis-first >= len(picks) {
		var picked, rest []int
		for axis := range x.Rank() {
			if slices.ContainsFunc(picks, func(p pick) bool { return p.axis == axis }) {
				picked = append(picked, axis)
			} else {
				rest = append(rest, axis)
			}
		}
		x, first = x.Transpose(append(picked, rest...)...), 0
	}
	end := first + len(picks)
	return x.Reshape(slices.Replace(x.Shape(), first, end, node(x).Shape[first:end].Size())...).Take(first, ids)
}
