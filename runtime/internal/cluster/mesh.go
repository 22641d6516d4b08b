package cluster

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
)

// The names that the dimensions of weights have by default.
const (
	In    = "in"
	Out   = "out"
	Vocab = "vocab"
)

// DefaultDims names the last dimension of a weight Out, and the one before it In.
func DefaultDims(dimensions int) []string {
	names := append(make([]string, dimensions), In, Out)
	return names[len(names)-dimensions:]
}

func (c *Cluster) validateMesh() error {
	axes, processors := c.axes(), 1.0 // which cannot overflow
	for _, axis := range axes {
		processors *= float64(c.Mesh[axis])
	}
	if len(axes) > 0 && processors != float64(c.Size()) {
		return c.Errorf("mesh", "has %.0f ranks, but worker.replicas is %d; make the mesh's sizes multiply to that", processors, c.Size())
	}
	for _, dim := range slices.Sorted(maps.Keys(c.Layout)) {
		switch axis := c.Layout[dim]; {
		case dim == "":
			return c.Errorf("layout", "got an empty key, want the name of a weight's dimension, such as %q", Out)
		case len(axes) == 0:
			return c.Errorf("layout", "needs a mesh; set mesh = {%q: %d}", axis, c.Size())
		case !slices.Contains(axes, axis):
			return c.Errorf("layout", "shards %q over %q, which is no dimension of the mesh%s", dim, axis, params.Hint(axis, axes))
		}
	}
	if len(axes) > 0 && len(c.Layout) == 0 {
		return c.Errorf("mesh", "has no effect without a layout; set layout = {%q: %q}", Out, axes[0])
	}
	return nil
}

// CheckDims refuses a layout that names a dimension which is not among those of the weights.
func (c *Cluster) CheckDims(names []string) error {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	for _, dim := range slices.Sorted(maps.Keys(c.Layout)) {
		if !slices.Contains(names, dim) {
			return c.Errorf("layout", "no weight has a dimension named %q%s", dim, params.Hint(dim, names))
		}
	}
	return nil
}

// axes returns the mesh's dimensions, with the one that varies fastest last.
func (c *Cluster) axes() []string { return slices.Sorted(maps.Keys(c.Mesh)) }

// stride returns how far apart the ranks are that are neighbours along an axis.
func (c *Cluster) stride(axis string) int {
	stride := 1
	for other, size := range c.Mesh {
		if other > axis {
			stride *= size
		}
	}
	return stride
}

// Coordinate returns where a rank is along a dimension of the mesh.
func (c *Cluster) Coordinate(rank int, axis string) int { return rank / c.stride(axis) % c.Mesh[axis] }

// Group returns the ranks that differ from rank along those dimensions of the
// mesh alone, itself included. The last of them varies fastest.
func (c *Cluster) Group(rank int, axes ...string) []int {
	group := []int{rank}
	for _, axis := range axes {
		own, stride := c.Coordinate(rank, axis), c.stride(axis)
		wider := make([]int, 0, len(group)*c.Mesh[axis])
		for _, member := range group {
			for i := range c.Mesh[axis] {
				wider = append(wider, member+(i-own)*stride)
			}
		}
		group = wider
	}
	return group
}

// A Sharding is how the layout divides one variable into equal slices.
type Sharding struct {
	Whole []int // the shape of the master
	Parts []int // how many slices there are along each dimension
	Shape []int // of a slice

	cluster *Cluster
	axes    []string // for each dimension, that of the mesh, or ""
}

// Shard divides a variable whose dimensions have those names. It returns nil for one that stays whole.
func (c *Cluster) Shard(variable string, shape []int, dims []string) (*Sharding, error) {
	sharding := &Sharding{Whole: shape, Parts: make([]int, len(shape)), Shape: slices.Clone(shape), cluster: c, axes: make([]string, len(shape))}
	for i, dim := range dims {
		axis, ok := c.Layout[dim]
		if sharding.Parts[i] = 1; !ok {
			continue
		}
		if other := slices.Index(sharding.axes, axis); other >= 0 {
			return nil, c.Errorf("layout", "shards both %q and %q of %s over %q; give each its own dimension of the mesh", dims[other], dim, variable, axis)
		}
		parts := c.Mesh[axis]
		if shape[i]%parts != 0 {
			return nil, c.Errorf("layout", "cannot shard %q of %s, which has size %d, into the %d equal slices of %q; change the size, the mesh or the layout",
				dim, variable, shape[i], parts, axis)
		}
		sharding.axes[i], sharding.Parts[i], sharding.Shape[i] = axis, parts, shape[i]/parts
	}
	if slices.Equal(sharding.Shape, shape) {
		return nil, nil
	}
	return sharding, nil
}

// Offset returns where in the master a rank's slice begins.
func (c *Sharding) Offset(rank int) []int {
	offset := make([]int, len(c.Shape))
	for i, axis := range c.axes {
		if axis != "" {
			offset[i] = c.Shape[i] * c.cluster.Coordinate(rank, axis)
		}
	}
	return offset
}

// Group returns ranks, this one among them, that have each slice once, in the row-major order of Parts.
func (c *Sharding) Group(rank int) []int {
	return c.cluster.Group(rank, slices.DeleteFunc(slices.Clone(c.axes), func(axis string) bool { return axis == "" })...)
}

// Copies returns the ranks that have the same slice as rank, itself included, in order.
func (c *Sharding) Copies(rank int) []int {
	return c.cluster.Group(rank, slices.DeleteFunc(c.cluster.axes(), func(axis string) bool { return slices.Contains(c.axes, axis) })...)
}

// Cut is the released name of [Cluster.Shard], which a program reaches through task.Base.
func (c *Cluster) Cut(variable string, shape []int, dims []string) (*Sharding, error) {
	return c.Shard(variable, shape, dims)
}
