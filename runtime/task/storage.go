package task

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/layer"
)

const storageParam = "storage_dtype"

// StoresBfloat16 reports whether the task asks for activations in bfloat16.
func (b *Base) StoresBfloat16() bool { return b.StorageDtype != nil && *b.StorageDtype == "bfloat16" }

// RoundsFrozen reports whether the task asks for frozen matrices that are narrower than float32.
func (b *Base) RoundsFrozen() bool { return b.FrozenDtype != nil && *b.FrozenDtype != "float32" }

// RootDefaults returns what the root of an experiment inherits, for params.Inherit.
// Its matmuls are in the type that it stores, unless it says otherwise.
func RootDefaults(root *params.Params) map[string]params.Value {
	defaults := layer.RootDefaults()
	defaults["fprop_dtype"], defaults[storageParam] = storageOf(root), params.String("float32")
	return defaults
}

// storageOf returns a task's storage_dtype. A user's class may have a field of its own by that name.
func storageOf(t *params.Params) params.Value {
	if f := t.Class().Field(storageParam); f != nil && f.Apart {
		if value, _ := t.Get(storageParam); value != (params.None{}) {
			return value
		}
	}
	return params.String("float32")
}

// checkStorage refuses the params of storage where they would have no effect.
func (b *Base) checkStorage() error {
	switch {
	case b.ResidualDtype == nil:
	case b.Path() != "":
		return b.Errorf("residual_dtype", "is for the whole run; set it on the outermost task")
	case *b.ResidualDtype == "bfloat16" && !b.StoresBfloat16():
		return b.Errorf("residual_dtype", "needs storage_dtype = \"bfloat16\"; set that, or set this to None")
	}
	if b.StorageDtype == nil || b.Params() == nil {
		return nil
	}
	root := b.Params()
	for above := params.Parent(root); above != nil; above = params.Parent(above) {
		if node, ok := above.(*params.Params); ok {
			root = node
		}
	}
	if storageOf(root) != params.String(*b.StorageDtype) {
		return b.Errorf(storageParam, "is for the whole run; set it on the outermost task, and keep a part in float32 with fprop_dtype")
	}
	return nil
}
