package registry

import (
	"slices"
	"testing"
)

func TestFindVisitsParamsInOrder(t *testing.T) {
	root := &Drawing{
		Shapes: []Shape{&Square{Side: 1}},
		Frame:  Square{Side: 2},
		Inset:  &Drawing{Frame: Square{Side: 3}},
		Stamps: map[string]Square{"b": {Side: 5}, "a": {Side: 4}},
	}
	found := Find[Shape](root)
	var areas []float64
	for _, shape := range found {
		areas = append(areas, shape.area())
	}
	if want := []float64{1, 4, 9, 16, 25}; !slices.Equal(areas, want) {
		t.Fatalf("got the areas %v, want %v", areas, want)
	}
	if found[1] != &root.Frame {
		t.Error("got a copy of the frame, want the frame")
	}
}
