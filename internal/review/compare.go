// Package review says what changed in experiments, and to what effect: between
// two of them, or in all of a tree since a git revision.
package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/layer"
)

// A Comparison is how one experiment differs from another.
type Comparison struct {
	Changes []Change `json:"changes"`
	Effect  *Effect  `json:"effect"` // nil if a side's model cannot be built
}

// A Change is one difference between resolved Params.
type Change struct {
	Path   string            `json:"path"`
	Kind   params.ChangeKind `json:"kind"`
	Old    Value             `json:"old"`
	New    Value             `json:"new"`
	Origin string            `json:"origin"` // file:line, a flag, or "default"
}

// A Value is a param's value, cut loose from its tree. The zero Value is absent.
type Value struct{ text, json string }

// MarshalJSON returns the value as `lingo show` does, or null if it is absent.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v.json, "null")), nil }

// Compare returns how b differs from a. If either model cannot be built, it
// returns the changes all the same, with the error.
func Compare(a, b *runtime.Experiment) (Comparison, error) {
	before, errBefore := a.Describe()
	after, errAfter := b.Describe()
	if errBefore != nil && errAfter != nil && errBefore.Error() == errAfter.Error() {
		errBefore = nil
	}
	return Comparison{changes(a, b), effect(before, after, compareVocabularies(a, b))}, errors.Join(errBefore, errAfter)
}

// changes compares resolved Params, so that it makes no difference whether a
// value is written out or inherited. A change that is handed down counts once,
// and so does one to the code of a class.
func changes(a, b *runtime.Experiment) []Change {
	resolved := canonical(b)
	diff := differences(canonical(a), resolved)
	byPath := make(map[string]params.Change, len(diff))
	for _, c := range diff {
		byPath[c.Path.String()] = c
	}
	all := []Change{}
	recoded := map[*params.Class]bool{}
	for _, c := range diff {
		if c.Recoded != nil {
			if !recoded[c.Recoded] {
				recoded[c.Recoded] = true
				all = append(all, Change{"code of " + c.Recoded.Name, c.Kind, valueOf(c.Old, nil), valueOf(c.New, nil), originOf(c.Origin)})
			}
			continue
		}
		if source, inherits := inheritedFrom(resolved, c.Path); inherits {
			if above, ok := byPath[source.String()]; ok && params.Equal(above.Old, c.Old) && params.Equal(above.New, c.New) {
				continue
			}
		}
		all = append(all, Change{c.Path.String(), c.Kind, valueOf(c.Old, a.Params), valueOf(c.New, b.Params), originOf(c.Origin)})
	}
	return all
}

// canonical returns the resolved Params, without the names that are default ones.
func canonical(e *runtime.Experiment) *params.Params {
	return params.Inherit(e.Minimal(), layer.RootDefaults())
}

// differences is [params.Diff], less the files that only have another name.
func differences(a, b *params.Params) []params.Change {
	return slices.DeleteFunc(params.Diff(a, b), func(c params.Change) bool {
		return c.Kind == params.Changed && sameValue(c.Old, c.New)
	})
}

// inheritedFrom returns the path that the value at path would be inherited
// from, if it is within an inherited field below the root.
func inheritedFrom(root *params.Params, path params.Path) (params.Path, bool) {
	var holder params.Value = root
	for i, step := range path {
		// The path of a change of code ends in cls, which is no field.
		if node, ok := holder.(*params.Params); ok && step.Name != params.ClassKey && node.Class().Field(step.Name).Inherit {
			for above := params.Parent(node); above != nil; above = params.Parent(above) {
				giver, ok := above.(*params.Params)
				if !ok {
					continue
				}
				if f := giver.Class().Field(step.Name); f != nil && f.Apart == node.Class().Field(step.Name).Apart {
					return slices.Concat(params.PathOf(giver), path[i:]), true
				}
			}
		}
		at, err := params.At(holder, step)
		if err != nil { // the item was removed
			break
		}
		holder, _ = at.Get()
	}
	return nil, false
}

// valueOf spells a value of a resolved tree. It takes a node from the tree as
// written, where that has it, so as not to list all that the node inherits.
func valueOf(v params.Value, written *params.Params) Value {
	switch v.(type) {
	case nil:
		return Value{}
	case *params.Params, *params.List, *params.Map:
		if path := params.PathOf(v); len(path) == 0 {
			v = written
		} else if w, err := written.Get(path.String()); err == nil && w != (params.None{}) {
			v = w
		}
	}
	encoded, _ := json.Marshal(v) // every Value suits it
	return Value{params.Format(v), string(encoded)}
}

func originOf(o params.Origin) string {
	if o.Pos.Line > 0 {
		return fmt.Sprintf("%s:%d", filepath.ToSlash(o.Pos.File), o.Pos.Line)
	}
	return cmp.Or(o.Pos.File, o.Flag, "default")
}
