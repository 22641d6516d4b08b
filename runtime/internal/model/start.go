package model

import (
	"encoding/json"
	"io"
	"maps"

	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/model/warmstart"
)

// A Start is what a new run takes its first weights from: its warm starts, and
// after them its published weights. It must be closed.
type Start struct {
	engine.Overlay
	Report    []string          // lines that say what is loaded, and what is not
	Checksums map[string]string // of the sources
	Hashes    []byte            // the content of the run's [PretrainedFile], if it has one

	warm      *warmstart.Plan
	published *published.Weights
}

// OpenStart opens the sources of the model's first weights. Without any, the result is empty.
func (m *Model) OpenStart(log io.Writer) (*Start, error) {
	plan, err := m.planWarmStart(log)
	if err != nil {
		return nil, err
	}
	s := &Start{Overlay: engine.Overlay{plan}, Report: plan.Report, Checksums: map[string]string{}, warm: plan}
	maps.Copy(s.Checksums, plan.Checksums)
	if s.published, err = m.OpenPretrained(); s.published != nil {
		err = s.addPublished()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Start) addPublished() error {
	hashes, err := s.published.Hashes()
	if err != nil {
		return err
	}
	maps.Copy(s.Checksums, hashes)
	s.Overlay = append(s.Overlay, s.published)
	s.Report = append(s.Report, s.published.Report(func(variable string) bool { _, given := s.warm.Shape(variable); return given })...)
	s.Hashes, err = json.MarshalIndent(hashes, "", "  ")
	return err
}

// Close closes the sources.
func (s *Start) Close() {
	s.warm.Close()
	s.published.Close()
}
