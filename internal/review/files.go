package review

import (
	"path/filepath"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// sameValue is [params.Equal], except that two names for one file are the same.
func sameValue(a, b params.Value) bool {
	switch a := a.(type) {
	case params.File:
		b, ok := b.(params.File)
		return ok && (a.Name == b.Name || absolute(a.Path()) == absolute(b.Path()))
	case *params.List:
		b, ok := b.(*params.List)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for i, item := range a.All() {
			if !sameValue(item, b.Index(i)) {
				return false
			}
		}
		return true
	}
	return params.Equal(a, b)
}

// absolute leaves the name as it is if there is no working directory.
func absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

// seenFrom returns the experiment with its files named as they would be from dir.
func (v *version) seenFrom(dir string) *runtime.Experiment {
	dir = absolute(dir)
	way, err := filepath.Rel(dir, absolute(filepath.Dir(v.name)))
	if err != nil || way == "." {
		return v.Experiment
	}
	moved := *v.Experiment
	moved.Params = v.Params.Copy()
	replaceFiles(moved.Params, func(f params.File) params.File {
		target := filepath.Join(dir, way, filepath.FromSlash(f.Name))
		name, _ := filepath.Rel(dir, target) // both are absolute, and on one drive
		return params.File{Name: filepath.ToSlash(name), Dir: dir}
	})
	return &moved
}

// replaceFiles replaces each relative file name within holder.
func replaceFiles(holder params.Value, replace func(params.File) params.File) {
	for _, step := range stepsInto(holder) {
		at, _ := params.At(holder, step) // the holder has its own steps
		item, _ := at.Get()
		if file, ok := item.(params.File); ok && file.IsRelative() {
			_ = at.Set(replace(file), at.Origin()) // what holds one file takes another
		} else {
			replaceFiles(item, replace)
		}
	}
}

func stepsInto(holder params.Value) (steps []params.Step) {
	switch holder := holder.(type) {
	case *params.Params:
		return each(holder.Class().Fields, func(f *params.Field) params.Step { return params.Step{Name: f.Name} })
	case *params.Map:
		return each(holder.Keys(), func(key string) params.Step { return params.Step{Name: key} })
	case *params.List:
		for i := range holder.Len() {
			steps = append(steps, params.Step{Index: i, IsIndex: true})
		}
	}
	return steps
}
