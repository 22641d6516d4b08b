package device

import (
	"cmp"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
)

// createPacked puts the new packed variables in one buffer, so that small ones get large pages too.
func (s *Session) createPacked(variables []*ir.Variable) error {
	var added []*ir.Variable
	offsets, words := map[string]int{}, 0
	for _, v := range variables {
		if _, twice := offsets[v.Path]; v.Packing != nil && !twice && !s.Has(v.Path) {
			added, offsets[v.Path], words = append(added, v), words, words+v.Packing.Words()
		}
	}
	if added == nil {
		return nil
	}
	all, err := s.device.Alloc(words)
	if err != nil {
		return err
	}
	s.packedBuffers = append(s.packedBuffers, all)
	for _, v := range added {
		s.variables[v.Path] = Tensor{Shape: v.Shape, Buffer: all.Slice(offsets[v.Path], offsets[v.Path]+v.Packing.Words())}
		s.packings[v.Path], s.unset[v.Path] = v.Packing, v.Init
		if v.Init == nil { // Words of zeros are no bytes of zeros.
			s.unset[v.Path] = func([]float32) {}
		}
	}
	return nil
}

// Packing returns that of a variable, or nil if it is not packed. The values of one that is cannot be read back.
func (s *Session) Packing(path string) *ir.Packing { return s.packings[path] }

// FillPacked gives packed variables their values, by path.
func (s *Session) FillPacked(sources map[string]packer.Source) error {
	paths := slices.Sorted(maps.Keys(sources))
	tasks := make([]packer.Task, len(paths))
	for i, path := range paths {
		delete(s.unset, path)
		tasks[i] = packer.Task{Packing: *s.packings[path], Source: sources[path], Words: s.variables[path].Buffer.Read()}
	}
	threads := runtime.GOMAXPROCS(0)
	if d, ok := s.device.(interface{ Threads() int }); ok {
		threads = d.Threads()
	}
	if err := packer.Pack(tasks, threads); err != nil {
		return err
	}
	for i, path := range paths {
		s.variables[path].Buffer.Write(tasks[i].Words)
	}
	return nil
}

// fillWhole is Fill for a packed variable, whose float32s are in memory only meanwhile.
func (s *Session) fillWhole(path string, fill func(values []float32) error) error {
	shape := s.variables[path].Shape
	defer Reclaim(shape.Size())
	values := make([]float32, shape.Size())
	if err := fill(values); err != nil {
		return err
	}
	return s.FillPacked(map[string]packer.Source{path: packer.InMemory(values, shape[1])})
}

// Reclaim gives the system back a tensor of that size, which is garbage by now, if it is large.
// Otherwise such tensors would pile up until the heap has doubled.
func Reclaim(size int) {
	if size >= 1<<23 {
		debug.FreeOSMemory()
	}
}

// LargestFirst sorts the paths of variables. Filled in that order, the largest
// is whole in memory while the pages of the others are still untouched.
func (s *Session) LargestFirst(paths []string) []string {
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(s.variables[b].Shape.Size(), s.variables[a].Shape.Size()) })
	return paths
}
