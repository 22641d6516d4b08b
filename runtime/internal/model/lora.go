package model

import (
	"errors"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/published"
)

const (
	loraParam      = "lora"
	trainOnlyParam = "train_only"
	groupsParam    = "groups"
)

// adaptedLayers returns the layers and tasks within root that have a lora.
func adaptedLayers(root *params.Params) (found []*params.Params) {
	for node := range root.Nodes() {
		if holder, ok := params.Parent(node).(*params.Params); ok && node.Class().Name == "LoRA" && node.Class().Code == nil && HasSettings(holder) {
			found = append(found, holder)
		}
	}
	return found
}

// freezePublished tells a task which of its published weights do not train.
func freezePublished(m published.Mapping) error {
	p, frozen := m.From, map[string][]int{}
	if owner, ok := params.Parent(p.Params()).(*params.Params); !ok || p.TrainOnly == nil && adaptedLayers(owner) == nil {
		return nil
	}
	for _, t := range m.Tensors {
		for part, name := range t.Variables {
			if !t.New {
				frozen[name] = t.Rule.VariableShape(part)
			}
		}
	}
	return p.Freeze(frozen)
}

// KeepsAdapters reports whether t must be served without being merged: rounding a merged matrix would lose what its adapter has learned.
func (t *Trained) KeepsAdapters(opts RunOptions) bool {
	format, _ := ir.FormatNamed(t.servedDtype(opts))
	return format != ir.PackedFloat32
}

// Merged returns t without LoRA, and so without frozen_dtype: its adapters are added to their matrices, as those are
// read. It returns t itself if there are none. Closing either closes both.
func (t *Trained) Merged() (*Trained, error) {
	if adaptedLayers(t.Params) == nil {
		return t, nil
	}
	variables, err := engine.Variables(t.Root)
	if err != nil {
		return nil, err
	}
	plain := t.Params.Copy()
	for _, node := range adaptedLayers(plain) {
		if err := node.Set(loraParam, params.None{}, node.Origin()); err != nil {
			return nil, err
		}
	}
	// What singles out the adapters for training would now leave nothing, or match nothing.
	var errs []error
	if t.Tasks.Root.RoundsFrozen() {
		errs = append(errs, plain.Set("frozen_dtype", params.None{}, params.Origin{}))
	}
	for _, mapping := range t.Published {
		if p := mapping.From; p.TrainOnly != nil {
			errs = append(errs, plain.Set(params.JoinPath(p.Path(), trainOnlyParam), params.None{}, params.Origin{}))
		}
	}
	for _, l := range registry.Find[*learner.Learner](t.Root) {
		if l.Groups != nil {
			errs = append(errs, plain.Set(params.JoinPath(l.Path(), groupsParam), params.NewList(), params.Origin{}))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	merged := *t
	merged.Weights = engine.Merge(t.Weights, variables, true)
	merged.Model, err = t.With(plain).Build()
	return &merged, err
}
