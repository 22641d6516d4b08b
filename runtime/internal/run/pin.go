package run

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// A Pin is what a sweep has resolved and checked. It travels as JSON to each trial,
// which may start days later.
type Pin struct {
	// Sources has the content of the .star files, for [model.Options.Pinned].
	Sources map[string][]byte
	// Data has the contents that models read, by [model.Model.DataKey].
	Data map[string]contents
}

// contents has a fingerprint of each thing that a model reads, by what a user would call it.
type contents map[string]string

// NewPin returns an empty pin.
func NewPin() *Pin { return &Pin{map[string][]byte{}, map[string]contents{}} }

// PinData opens what an experiment reads and notes its content, unless an earlier one
// reads the same. It reports whether that was new.
func PinData(p *Pin, m *model.Model) (isNew bool, err error) {
	key := m.DataKey()
	if p.Data[key] != nil {
		return false, nil
	}
	if m, err = m.Fit(); err != nil {
		return true, err
	}
	var d data
	defer d.close()
	if err := d.open(m, m.EvaluatedSplits(), coordinator.Coordinator{}); err != nil {
		return true, err
	}
	start, err := m.OpenStart(nil)
	if err != nil {
		return true, err
	}
	defer start.Close()
	p.Data[key] = contentsOf(d.fingerprints()).withStart(m, start)
	return true, nil
}

func contentsOf(fingerprints map[model.Split]string) contents {
	c := contents{}
	for split, fingerprint := range fingerprints {
		c[split.InputPath("")] = fingerprint
	}
	return c
}

// withStart adds what only a new run reads.
func (c contents) withStart(m *model.Model, start *model.Start) contents {
	for name, asset := range m.Assets {
		c["what "+name+" is fitted on"] = fmt.Sprintf("%x", sha256.Sum256(asset))
	}
	maps.Copy(c, start.Checksums)
	return c
}

// check refuses contents that are not as they were pinned. p may be nil.
func (p *Pin) check(m *model.Model, now contents) error {
	if p == nil {
		return nil
	}
	then := p.Data[m.DataKey()]
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if fingerprint, pinned := then[name]; pinned && fingerprint != now[name] {
			return usage.Errorf("the content of %s has changed since the sweep checked it; restore it, or sweep anew with another --logdir", name)
		}
	}
	return nil
}
