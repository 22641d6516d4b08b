package inputs

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

// OpenUnlabelled implements [input.UnlabelledOpener] for an IDX file of images.
func (m *IdxImages) OpenUnlabelled(path string, limits input.Limits) (_ input.Source, err error) {
	file, err := dataset.Open(path)
	if err != nil {
		return nil, err
	}
	defer closeOnError(file, &err)
	r, err := idx.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if shape := r.Dims[1:]; !slices.Equal(shape, m.Shape) && !slices.Equal(slices.Concat(shape, []int{1}), m.Shape) {
		return nil, fmt.Errorf("%s has the dimensions %s, want images of %s, like those of training", path, list(r.Dims), list(m.Shape))
	}
	all, _ := new(input.PortionBase).Select(r.Dims[0]) // only a portion can fail
	source, err := m.source(file, r, all, nil, 0, limits)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return source, nil
}
