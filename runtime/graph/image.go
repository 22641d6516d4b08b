package graph

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// MaxPool takes the largest value in each size×size window of images x [B H W C].
func (x Tensor) MaxPool(size, stride int, padding Padding) Tensor {
	return x.pool(ir.Max, size, stride, padding)
}

// AvgPool averages each size×size window of images x [B H W C]. Padding counts as zeros.
func (x Tensor) AvgPool(size, stride int, padding Padding) Tensor {
	return x.pool(ir.Add, size, stride, padding).Times(1 / float64(size*size))
}

func (x Tensor) pool(with ir.Func, size, stride int, padding Padding) Tensor {
	s := Conv{Stride: stride, Padding: padding}.sliding(size)
	checkPoolPadding(s)
	return apply(ir.Pool{Window: ir.NewWindow(x.node().Shape, s, s), With: with}, x).sliding(x.axes().values(), s, s)
}

func checkPoolPadding(s ir.Sliding) {
	if s.Before > s.Size/2 {
		ir.Failf("got a padding of %d, want at most half of the window's size (%d)", s.Before, s.Size)
	}
}

// MaxPool1D takes the largest value in each window of a sequence x [B T C]. A row gives what it would give alone.
func (s *Scope) MaxPool1D(x Tensor, size, stride int, padding Padding) Tensor {
	return s.pool1D(x, ir.Max, -math.MaxFloat32, Conv{Stride: stride, Padding: padding}.alongTime(x, size))
}

// AvgPool1D is MaxPool1D for the mean. Padding counts as zeros.
func (s *Scope) AvgPool1D(x Tensor, size, stride int, padding Padding) Tensor {
	return s.pool1D(x, ir.Add, 0, Conv{Stride: stride, Padding: padding}.alongTime(x, size)).Times(1 / float64(size))
}

// pool1D reads the padding of a row as the neutral value.
func (s *Scope) pool1D(x Tensor, with ir.Func, neutral float64, along ir.Sliding) Tensor {
	checkPoolPadding(along)
	masks := s.Sequence(x).Padded() && along.After > 0
	if masks {
		x = Where(s.Real(x), x, s.Const(neutral))
	}
	row := asImages(x)
	y := asSequences(ir.Apply(ir.Pool{Window: ir.NewWindow(row.Shape, oneRow, along), With: with}, row)).sliding(x.leadingAxes(), along)
	if masks { // or else the neutral value would overflow in a later layer
		y = Where(s.Real(y), y, s.Const(0))
	}
	return y
}

// Interpolation says how new pixels are made from old ones.
type Interpolation string

const (
	// Nearest repeats each pixel.
	Nearest Interpolation = "nearest"
	// Bilinear mixes the four pixels whose centres are nearest, as PyTorch does without align_corners.
	Bilinear Interpolation = "bilinear"
)

// Choices lists the values that an Interpolation param may take.
func (Interpolation) Choices() []string { return []string{string(Nearest), string(Bilinear)} }

// maxScale bounds the filter that Upsample makes.
const maxScale = 64

// Upsample makes images x [B H W C] scale times as high and as wide.
func (x Tensor) Upsample(scale int, mode Interpolation) Tensor {
	x.node().Shape.CheckImages()
	if scale < 1 || scale > maxScale {
		ir.Failf("got a scale of %d, want from 1 to %d", scale, maxScale)
	}
	// Both modes are a depthwise transposed convolution, with a box or a tent for its filter.
	size, cut, weight := scale, 0, func(int) float64 { return 1 }
	if mode == Bilinear {
		x, size, cut = x.withEdges(1).withEdges(2), 2*scale-scale%2, scale+scale/2
		weight = func(tap int) float64 { return 1 - math.Abs(float64(tap)-float64(size-1)/2)/float64(scale) }
	}
	taps := make([]float32, size*size)
	for i := range taps {
		taps[i] = float32(weight(i/size) * weight(i%size))
	}
	filter := x.Literal(taps, size, size, 1, 1).BroadcastTo(size, size, 1, x.Dim(3))

	g := x.node().Graph()
	defer func(p ir.Precision) { g.Precision = p }(g.Precision)
	g.Precision = ir.Float32
	return Conv{Stride: scale, Padding: Pad(cut), Groups: x.Dim(3)}.Transposed2D(x, filter, 0)
}

// withEdges repeats the first and the last position of an axis.
func (x Tensor) withEdges(axis int) Tensor {
	n := x.Dim(axis)
	return Concat(axis, x.Slice(axis, 0, 1), x, x.Slice(axis, n-1, n))
}

// StandardizeGroups returns (x - mean) / √(variance + epsilon) · scale + shift for x [B … C]. The
// statistics are those of each sample's groups of channels, without the padding of a sequence.
func (s *Scope) StandardizeGroups(x Tensor, groups int, epsilon float64, scale, shift Tensor) Tensor {
	if x.Rank() < 2 || x.Dim(-1)%groups != 0 {
		ir.Failf("got %d groups for input of shape %v, want a divisor of its channels: [batch, ..., channels]", groups, x)
	}
	batch, channels := x.Dim(0), x.Dim(-1)
	rows := wrap(x.node().Reshape(ir.Shape{batch, x.Size() / batch / channels, channels}))
	count, unpadded := s.Const(float64(x.Size()/batch/groups)), func(t Tensor) Tensor { return t }
	if x.Rank() > 2 && s.Sequence(x).Padded() {
		q, each := s.Sequence(x), rows.Dim(1)/x.Dim(1)
		lengths := q.Lengths.with(axes{}).Reshape(batch, 1, 1).Times(float64(each))
		mask := lengths.Greater(x.Iota(rows.Dim(1)).Reshape(rows.Dim(1), 1))
		count = lengths.Maximum(s.Const(1)).Times(float64(channels / groups))
		unpadded = func(t Tensor) Tensor { return Where(mask, t, s.Const(0)) }
	}
	// groupMeans gives each channel the mean of its group, as [B 1 C].
	groupMeans := func(t Tensor) Tensor {
		means := t.Sum(1).Reshape(batch, groups, channels/groups).fold(ir.Add, 2).Div(count)
		return means.BroadcastTo(batch, groups, channels/groups).Reshape(batch, 1, channels)
	}
	// The mean takes its gradient by way of drift, which is zero, to keep that work on small tensors.
	mean := groupMeans(unpadded(rows))
	centred, drift := unpadded(rows.Sub(mean.StopGradient())), mean.Sub(mean.StopGradient())
	gain := scale.Div(groupMeans(centred.Mul(centred)).Sub(drift.Mul(drift)).Plus(epsilon).Sqrt())
	return centred.Mul(gain).Add(shift.Sub(drift.Mul(gain))).Reshape(x.Shape()...).with(x.axes().values())
}
