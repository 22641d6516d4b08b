package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/task"
)

// ImageWarnings reports the augmentation of splits that are evaluated, and shapes and statistics that look mistaken.
func (m *Model) ImageWarnings() (warnings params.Errors) {
	for _, split := range m.Splits() {
		in := m.Tasks.Member(split.Task).TaskBase().Input[split.Name]
		for _, images := range InputsOf[augment.Input](map[string]input.Input{split.Name: in}) {
			all := images.Pipelines()
			for _, feature := range slices.Sorted(maps.Keys(all)) {
				p := all[feature]
				warnings = AddWarnings(warnings, p.CheckChannelsLast(), p.CheckStatistics())
				if split.Name != task.TrainSplit {
					warnings = append(warnings, m.idleAugmentation(p)...)
				}
			}
		}
	}
	return warnings
}

func (m *Model) idleAugmentation(p *augment.Pipeline) (warnings params.Errors) {
	for _, field := range []string{"augment", "flip", "crop_padding"} {
		place, err := m.Params.Find(params.JoinPath(p.Owner().Path(), field))
		if err != nil {
			continue
		}
		if value, _ := place.Get(); !params.Equal(value, place.Field().Default) {
			const msg = "draws nothing in a split that is evaluated; remove it, and set any size in preprocess"
			warnings = append(warnings, &params.Error{Origin: place.Origin(), Path: place.Path().String(), Msg: msg, Warning: true})
		}
	}
	return warnings
}

// checkNormalization refuses splits whose images are normalized differently, since the one model does it for all.
func checkNormalization(t task.Task) error {
	first := map[string]*augment.Pipeline{}
	for _, in := range InputsOf[augment.Input](t.TaskBase().Input) {
		all := in.Pipelines()
		for _, feature := range slices.Sorted(maps.Keys(all)) {
			p := all[feature]
			if first[feature] = cmp.Or(first[feature], p); !p.Normalization().Equal(first[feature].Normalization()) {
				return p.Owner().Errorf("preprocess", "does not normalize as %s does; give every split the same Normalize", first[feature].Owner().Path())
			}
		}
	}
	return nil
}
